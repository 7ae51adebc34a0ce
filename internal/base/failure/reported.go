package failure

type reported struct{ error }

func (e reported) Unwrap() error { return e.error }

// Reported marks an error whose message is in the record too, so that it is not printed beside a view of that.
func Reported(err error) error {
	if err == nil {
		return nil
	}
	return reported{err}
}

// IsReported reports whether err came from Reported. An error that wraps one says more, and is not.
func IsReported(err error) bool {
	_, is := err.(reported) //nolint:errorlint // only the outermost counts
	return is
}

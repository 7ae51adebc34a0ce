package failure

// FlagError is a mistake in the value of one flag. A suite file uses Flag to find the line.
type FlagError struct {
	// Flag is as a message names it: "--rounds", "--arg rows" or "-D TILE". It is empty for the files
	// that a command takes as its arguments.
	Flag  string
	Cause error
}

// InFlag says which flag an error is about. It returns nil for a nil error.
func InFlag(flag string, cause error) error {
	if cause == nil {
		return nil
	}
	return FlagError{flag, cause}
}

func (e FlagError) Error() string {
	if e.Flag == "" {
		return e.Cause.Error()
	}
	return e.Flag + ": " + e.Cause.Error()
}

func (e FlagError) Unwrap() error { return e.Cause }

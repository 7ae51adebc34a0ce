package failure

import (
	"errors"
	"strings"
)

// remedied is an error whose message is "cause; remedy", and which knows its remedy.
type remedied interface {
	error
	Remedy() string
}

type withRemedy struct {
	cause  error
	remedy string
}

func (e withRemedy) Error() string  { return e.cause.Error() + "; " + e.remedy }
func (e withRemedy) Remedy() string { return e.remedy }
func (e withRemedy) Unwrap() error  { return e.cause }

// WithRemedy adds a remedy to an error, for a caller that shows the two apart or has a better remedy.
func WithRemedy(cause error, remedy string) error {
	if remedy == "" {
		return cause
	}
	return withRemedy{cause, remedy}
}

// Split returns an error's message without its remedy, and the remedy. An error has one if it came from
// WithRemedy or has a Remedy method, and was wrapped only with text in front.
func Split(err error) (cause, remedy string) {
	if known, ok := errors.AsType[remedied](err); ok {
		if cause, ok := strings.CutSuffix(err.Error(), "; "+known.Remedy()); ok {
			return cause, known.Remedy()
		}
	}
	return err.Error(), ""
}

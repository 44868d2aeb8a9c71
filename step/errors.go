package step

import (
	"errors"
	"fmt"
)

type badInput struct{ error }

func (e badInput) Unwrap() error { return e.error }
func (badInput) BadInput() bool  { return true }

type permanent struct{ error }

func (e permanent) Unwrap() error { return e.error }
func (permanent) Permanent() bool { return true }

// BadInput returns an error that the user must mend. It is not retried, and the exit status is 2.
// Any error with a method BadInput() bool counts as one, so a library need not import this package.
func BadInput(format string, args ...any) error { return badInput{fmt.Errorf(format, args...)} }

// Permanent marks an error that a retry would only meet again. A method Permanent() bool does the same.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanent{err}
}

// IsBadInput reports whether the user must mend the error.
func IsBadInput(err error) bool {
	var marked interface{ BadInput() bool }
	return errors.As(err, &marked) && marked.BadInput()
}

// IsPermanent reports whether a retry is pointless.
func IsPermanent(err error) bool {
	if IsBadInput(err) {
		return true
	}
	var marked interface{ Permanent() bool }
	return errors.As(err, &marked) && marked.Permanent()
}

// IsLostCheckpoint reports whether the error has a method LostCheckpoint() bool that returns true.
// Such an error says that a step cannot go on from its checkpoint, because something that it kept
// beside it is lost. The worker then drops the stage's checkpoints, warns, and starts it anew.
func IsLostCheckpoint(err error) bool {
	var marked interface{ LostCheckpoint() bool }
	return errors.As(err, &marked) && marked.LostCheckpoint()
}

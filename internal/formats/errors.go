package formats

import (
	"errors"
	"fmt"
)

// ErrCutShort is in the error for a file that ends within a frame.
var ErrCutShort = errors.New("is cut short")

// FileError is a fault in one of the user's files. Another attempt does not help.
type FileError struct {
	Path string
	Err  error
}

func (e *FileError) Error() string { return e.Path + ": " + e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }

// BadInput marks the error as the user's to mend.
func (e *FileError) BadInput() bool { return true }

// Fault is fmt.Errorf for a FileError.
func Fault(path, message string, args ...any) error {
	return &FileError{Path: path, Err: fmt.Errorf(message, args...)}
}

package md

import "fmt"

// FileError is a fault in one of the user's files. Trying again does not help.
type FileError struct {
	Path string
	Err  error
}

func (e *FileError) Error() string { return e.Path + ": " + e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }

// BadInput marks the error as the user's to mend.
func (e *FileError) BadInput() bool { return true }

func fault(path, format string, args ...any) error {
	return &FileError{path, fmt.Errorf(format, args...)}
}

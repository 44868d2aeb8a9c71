package codec

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
)

// MaxAtoms is the most atoms that a file may have, solvent included.
const MaxAtoms = 20_000_000

// CheckAtomCount refuses a count that cannot be right, before memory is set aside for it.
func CheckAtomCount(atoms int) error {
	if atoms < 1 || atoms > MaxAtoms {
		return fmt.Errorf("the file claims %d atoms, and 1 to %d can be read; "+
			"it is damaged or too large", atoms, MaxAtoms)
	}
	return nil
}

// InFrame takes the error of a read within a frame. There, the end of the input means that the
// frame is cut short. Other errors, and nil, stay as they are.
func InFrame(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// InHeader is InFrame for a read that comes before any frame.
func InHeader(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("is cut short before its atoms end; copy it again")
	}
	return err
}

// WithoutPath drops the path from an error of the file system, for a message that already has it.
func WithoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

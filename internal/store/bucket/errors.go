package bucket

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/ldfpg/ldfpg/step"
)

var (
	// ErrDamaged marks stored data that is missing or does not match its digest.
	ErrDamaged = errors.New("damaged")
	// ErrUnavailable marks a store that kept failing for as long as it was waited for.
	// The fault may still pass.
	ErrUnavailable = errors.New("the store cannot be used")
	// ErrStalled marks a transfer that was ended because it made no progress.
	ErrStalled = errors.New("the connection stalled")
)

type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// Refusal marks an error as one of wrong keys, permissions or names.
func Refusal(err error) error { return refusal{err} }

// IsRefusal reports whether a bucket failed for its keys, its permissions or its name. The user
// can mend that, and a command exits as for bad input. Yet the error is not permanent: running
// work waits until it is mended.
func IsRefusal(err error) bool {
	return errors.As(err, new(refusal))
}

type localFault struct{ error }

func (f localFault) Unwrap() error { return f.error }

// LocalFault marks an error of this machine's own disk, met in a call to a store. The call is not
// repeated, since waiting for the store would not mend it.
func LocalFault(err error) error { return localFault{err} }

// IsFull reports whether a write failed for lack of space or quota.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// finalErrors are answers of the store, and the errors of calls that were given up on already.
var finalErrors = []error{fs.ErrNotExist, fs.ErrExist, ErrDamaged, ErrUnavailable, syscall.ENAMETOOLONG}

// mayPass reports whether a call that failed so could have another outcome later.
func mayPass(err error) bool {
	for _, final := range finalErrors {
		if errors.Is(err, final) {
			return false
		}
	}
	isLocal := errors.As(err, new(localFault))
	return !isLocal && !step.IsPermanent(err)
}

func unavailable(cause error) error {
	return fmt.Errorf("%w: %w%s", ErrUnavailable, cause, remedy(cause))
}

// remedy returns advice to add to the error of a file system. An error of S3 brings its own.
func remedy(err error) string {
	switch {
	case IsFull(err):
		return "; free some space there, as 'ldfpg artifacts gc' does"
	case errors.Is(err, syscall.EROFS):
		return "; mount it for writing"
	case errors.Is(err, fs.ErrPermission):
		return "; give this user access. To share a folder with a group, " +
			"run 'chmod -R g+rwX' on it, and 'chmod g+s' on each folder in it"
	}
	return ""
}

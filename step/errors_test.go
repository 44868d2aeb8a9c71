package step_test

import (
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/ldfpg/ldfpg/step"
)

// marks says how the worker treats an error.
type marks struct{ BadInput, Permanent, LostCheckpoint bool }

func marksOf(err error) marks {
	return marks{
		BadInput:       step.IsBadInput(err),
		Permanent:      step.IsPermanent(err),
		LostCheckpoint: step.IsLostCheckpoint(err),
	}
}

// libraryError marks itself by its methods, as in a library that does not import step.
type libraryError struct{ says marks }

func (libraryError) Error() string          { return "from a library" }
func (e libraryError) BadInput() bool       { return e.says.BadInput }
func (e libraryError) Permanent() bool      { return e.says.Permanent }
func (e libraryError) LostCheckpoint() bool { return e.says.LostCheckpoint }

func TestAnErrorKeepsItsMarksWhenWrappedOrJoined(t *testing.T) {
	plain := errors.New("the disk is slow")
	badInput := marks{BadInput: true, Permanent: true}
	permanent := marks{Permanent: true}
	lost := marks{LostCheckpoint: true}
	for name, c := range map[string]struct {
		err  error
		want marks
	}{
		"plain":                       {err: plain},
		"bad input":                   {err: step.BadInput("no such chain"), want: badInput},
		"permanent":                   {err: step.Permanent(plain), want: permanent},
		"bad input made permanent":    {err: step.Permanent(step.BadInput("no such chain")), want: badInput},
		"a library's, unmarked":       {err: libraryError{}},
		"a library's bad input":       {err: libraryError{says: marks{BadInput: true}}, want: badInput},
		"a library's permanent one":   {err: libraryError{says: permanent}, want: permanent},
		"a library's lost checkpoint": {err: libraryError{says: lost}, want: lost},
	} {
		equal(t, name, marksOf(c.err), c.want)
		equal(t, name+", wrapped", marksOf(fmt.Errorf("docking: %w", c.err)), c.want)
		equal(t, name+", joined", marksOf(errors.Join(plain, c.err)), c.want)
	}
}

func TestMarkingKeepsAnErrorsTextAndCause(t *testing.T) {
	bad := step.BadInput("ligand %d: %w", 3, fs.ErrNotExist)
	equal(t, "the text of bad input", bad.Error(), "ligand 3: file does not exist")
	equal(t, "bad input has its cause", errors.Is(bad, fs.ErrNotExist), true)

	permanent := step.Permanent(fs.ErrNotExist)
	equal(t, "the text of a permanent error", permanent.Error(), "file does not exist")
	equal(t, "a permanent error has its cause", errors.Is(permanent, fs.ErrNotExist), true)
}

func TestNoErrorHasNoMarks(t *testing.T) {
	equal(t, "Permanent(nil) is nil", step.Permanent(nil) == nil, true)
	equal(t, "the marks of nil", marksOf(nil), marks{})
}

package stage

import (
	"context"
	"errors"
	"strings"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/step"
)

// Outcome is how an attempt ended.
type Outcome struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message,omitempty"`
}

// Kind tells the workflow what to do next. Temporal's histories hold these texts, so they cannot change.
type Kind string

// The kinds of outcome.
const (
	Succeeded Kind = "Succeeded"
	// Retryable is a failure that counts against the stage's retries.
	Retryable Kind = ""
	// BadInput is a failure that the user must mend.
	BadInput Kind = "BadInput"
	// Permanent is any other failure that a retry would meet again.
	Permanent Kind = "Permanent"
	// Interrupted says that the worker stopped, was lost, or had no slot for the stage.
	Interrupted Kind = "Interrupted"
	// HandedBack says that this worker cannot compute the stage until someone mends the cause.
	HandedBack Kind = "HandedBack"
	// Busy says that an earlier attempt of this run is still computing the stage.
	Busy Kind = "Busy"
	// Shared says that another run is computing the stage.
	Shared Kind = "Shared"
	// InputGone says that an input has to be computed again.
	InputGone Kind = "InputGone"
)

// IsFinal reports whether a failure gets no retry.
func (k Kind) IsFinal() bool { return k == BadInput || k == Permanent }

// IsFailure reports whether the stage itself is at fault.
func (k Kind) IsFailure() bool { return k == Retryable || k.IsFinal() }

// kindError is an error whose kind of outcome is known where it arises.
type kindError struct {
	error
	kind Kind
}

func (e kindError) Unwrap() error { return e.error }

func withKind(kind Kind, err error) error { return kindError{error: err, kind: kind} }

var errInputGone = withKind(InputGone, errors.New("an input is missing or damaged"))

// OutcomeOf says what an error means that was met while working in ctx.
func OutcomeOf(ctx context.Context, err error) Outcome {
	if err == nil {
		return Outcome{Kind: Succeeded}
	}
	return Outcome{Kind: kindOf(ctx, err), Message: sendable(err.Error())}
}

func kindOf(ctx context.Context, err error) Kind {
	known, isKnown := errors.AsType[kindError](err)
	switch {
	case ctx.Err() != nil:
		return Interrupted
	case isKnown:
		return known.kind
	case errors.Is(err, bucket.ErrUnavailable):
		return HandedBack
	case step.IsBadInput(err):
		return BadInput
	case step.IsPermanent(err):
		return Permanent
	}
	return Retryable
}

const longestMessage = 4000

// sendable makes a message short, and valid UTF-8. Otherwise it could not be sent to the workflow, and the
// stage would seem to have lost its worker.
func sendable(message string) string {
	return strings.ToValidUTF8(message[:min(len(message), longestMessage)], "?")
}

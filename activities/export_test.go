package activities

import (
	"context"
	"time"
)

// LeaseTerm is that of the tries that tests make.
const LeaseTerm = 30 * time.Second

// Try is RunStage without Temporal.
func (a *Activities) Try(ctx context.Context, request StageRequest) Outcome {
	return a.newAttempt(request, LeaseTerm).try(ctx)
}

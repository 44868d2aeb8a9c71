package records

import (
	"context"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
)

// Pulses has a sign of life from the process that owns each run, for those on other machines.
type Pulses struct{ objects *objects.Store }

type pulse struct {
	Format  int       `json:"format"`
	Updated time.Time `json:"updated"`
}

func pulseKey(run string) string { return layout.Pulses + "/" + run + ".json" }

// Save says that a run's owner lives.
func (p *Pulses) Save(ctx context.Context, run string) error {
	now := pulse{Format: objects.FormatVersion, Updated: time.Now().UTC()}
	return p.objects.WriteRecord(ctx, pulseKey(run), now)
}

// Last returns when a run's owner last said so. It is zero if that is not known.
func (p *Pulses) Last(ctx context.Context, run string) time.Time {
	var last pulse
	if err := p.objects.ReadRecord(ctx, pulseKey(run), &last); err != nil {
		return time.Time{}
	}
	return last.Updated
}

package records

import (
	"slices"
	"time"

	"github.com/ldfpg/ldfpg/step"
)

// The states of a run, a trial or a stage.
const (
	Pending     = "pending"
	Running     = "running"
	Done        = "done"
	Failed      = "failed"
	Stopped     = "stopped" // Early stopping left the trial behind.
	Cancelled   = "cancelled"
	Interrupted = "interrupted"
)

// Run is the record of a submitted spec. Its trials' states follow from its plan and the artifacts.
type Run struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
	Name   string `json:"name"`
	// Plan is the digest of its plan.
	Plan      string    `json:"plan"`
	State     string    `json:"state"`
	Submitted time.Time `json:"submitted"`
	Ended     time.Time `json:"ended,omitzero"`
	Machine   string    `json:"machine"`
	Home      string    `json:"home"`
	// Cluster is the address of the Temporal that runs it. A local run has none.
	Cluster string `json:"cluster,omitempty"`
	Out     string `json:"out,omitempty"`
	// Specs are the files that it was read from.
	Specs []string `json:"specs,omitempty"`
	Slots int      `json:"slots"`
	// Subject is the user's file that says best what the run is about.
	Subject string `json:"subject,omitempty"`
}

// Unfinished reports whether the run is under way or waits to be resumed, given the runs that were
// submitted after it.
func (r Run) Unfinished(later []Run) bool {
	if r.State != Running && r.State != Interrupted {
		return false
	}
	return !slices.ContainsFunc(later, r.isReplacedBy)
}

// isReplacedBy reports whether a later run of the same plan has taken this one's place, as when
// Slurm requeues a job on another machine.
func (r Run) isReplacedBy(later Run) bool {
	if later.Plan != r.Plan {
		return false
	}
	return r.State == Interrupted || later.State == Done
}

// withPaths returns the run with each of its paths in another form.
func (r Run) withPaths(convert func(string) string) Run {
	r.Home = convert(r.Home)
	r.Out = convert(r.Out)
	r.Subject = convert(r.Subject)
	r.Specs = slices.Clone(r.Specs)
	for i, path := range r.Specs {
		r.Specs[i] = convert(path)
	}
	return r
}

// escapePath keeps the bytes that JSON would lose, since a path need not be UTF-8.
func escapePath(path string) string { return step.RawPath(path).Escaped() }

func unescapePath(text string) string {
	var path step.RawPath
	if err := path.UnmarshalText([]byte(text)); err != nil {
		return text
	}
	return string(path)
}

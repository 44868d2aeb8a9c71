// Package plan holds a checked spec as data, and derives from it the trials, the stages and their
// keys. A key is a hash of all that decides a stage's result.
package plan

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/digest"
)

// Format is that of the plans that this release makes. A plan of an earlier format leads to the
// keys that it always had, so that its run still shows its results.
const Format = 2

// FirstFormat is that of plans whose keys leave out every empty value, and do not tell pinned
// artifacts apart.
const FirstFormat = 1

// The queues that ldfpg's own workers serve.
const (
	CPUQueue = "cpu"
	GPUQueue = "gpu"
)

// ForeignQueue reports whether a queue is one that only someone else's worker serves.
func ForeignQueue(queue string) bool {
	return !slices.Contains([]string{"", CPUQueue, GPUQueue}, queue)
}

// Plan is a checked spec, with every default filled in and every file's digest. Its trials and
// their keys follow from it alone, so any worker can drive it, whatever steps that worker has.
type Plan struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	// Templates come each after its inputs.
	Templates []*Template `json:"steps"`
	// Patches are all the values that the sweep can set. A round refers to them by their index.
	Patches []Patch `json:"patches,omitempty"`
	// Rounds has one round of one trial for a spec without a sweep.
	Rounds  []*Round `json:"rounds"`
	Swept   bool     `json:"swept,omitempty"`
	Outputs []Output `json:"outputs,omitempty"`
}

// Template is a step under a label, before a trial's patches.
type Template struct {
	Label   string         `json:"label"`
	Step    string         `json:"step"`
	Version int            `json:"step_version"`
	Values  map[string]any `json:"params,omitempty"`
	// Needs has, for each input, the label of the template that feeds it.
	Needs map[string]string `json:"needs,omitempty"`
	// Unkeyed lists the parameters that stay out of the key.
	Unkeyed []string `json:"unkeyed,omitempty"`
	// Given lists the parameters that the spec sets. The others have their defaults.
	Given []string `json:"given,omitempty"`
	// Unset has, for a parameter, the empty values that mean the same as no value. They stay out
	// of the key.
	Unset map[string][]string `json:"unset,omitempty"`
	// Files lists the parameters that are a file or a list of files, with whether their names are
	// part of the key.
	Files map[string]bool `json:"files,omitempty"`
	// NestedFiles lists the parameters that hold files in any other way.
	NestedFiles []string `json:"nested_files,omitempty"`

	Queue   string        `json:"queue"`
	Retries int           `json:"retries"`
	Timeout time.Duration `json:"timeout,omitempty"`
	// Pinned is the address of a stored artifact that stands for the step, and PinnedKey its key.
	Pinned    string `json:"pinned,omitempty"`
	PinnedKey string `json:"pinned_key,omitempty"`
}

// Foreign reports whether the template goes to a queue that someone else's worker serves.
func (t *Template) Foreign() bool { return ForeignQueue(t.Queue) }

// Output copies one file of the artifact with a label.
type Output struct {
	Name  string `json:"name"`
	Label string `json:"label"`
	File  string `json:"file"`
}

// Load reads a stored plan.
func Load(ctx context.Context, s *store.Store, planDigest string) (*Plan, error) {
	p := &Plan{}
	if err := s.Plans.Load(ctx, planDigest, p); err != nil {
		return nil, err
	}
	return p, nil
}

// JSON returns the canonical JSON of a plan or of values in one, which is the text that digests
// and keys are made from. Such values can always be encoded, so it panics on any that cannot.
func JSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// Digest names the plan in a store.
func (p *Plan) Digest() string { return digest.Of(JSON(p)) }

// Adaptive reports whether what to run next depends on results within a round.
func (p *Plan) Adaptive() bool { return slices.ContainsFunc(p.Rounds, (*Round).adaptive) }

// Template returns the template with a label, or nil.
func (p *Plan) Template(label string) *Template {
	for _, t := range p.Templates {
		if t.Label == label {
			return t
		}
	}
	return nil
}

// Labels returns the templates' labels, each after its inputs.
func (p *Plan) Labels() []string {
	var labels []string
	for _, t := range p.Templates {
		labels = append(labels, t.Label)
	}
	return labels
}

// Lineage returns a label and all that it depends on, each after its inputs.
func (p *Plan) Lineage(label string) []string {
	var labels []string
	needed := map[string]bool{label: true}
	for _, t := range slices.Backward(p.Templates) {
		if !needed[t.Label] {
			continue
		}
		labels = append(labels, t.Label)
		for _, from := range t.Needs {
			needed[from] = true
		}
	}
	slices.Reverse(labels)
	return labels
}

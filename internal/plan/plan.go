// Package plan turns a spec into trials and stages, each stage named by a key of all that decides its
// result, and works out from a store what is left to do.
package plan

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/sweep"
)

// Format is that of the plans that this release makes. A plan of an earlier format leads to the keys that it
// always had, so that its run still shows its results.
const Format = 2

// MaxTrials limits a spec's trials, with each seed counted.
const MaxTrials = 100_000

// The queues that ldfpg's own workers serve.
const (
	CPUQueue = "cpu"
	GPUQueue = "gpu"
)

// ForeignQueue reports whether a queue is one that only someone else's worker serves.
func ForeignQueue(queue string) bool { return queue != "" && queue != CPUQueue && queue != GPUQueue }

// Plan is a checked spec, with every default filled in and every file's digest. Its trials and their keys
// follow from it alone, so any worker can drive it, whatever steps that worker has.
type Plan struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	// Steps come each after its inputs.
	Steps   []*Template `json:"steps"`
	Patches []Patch     `json:"patches,omitempty"`
	// Rounds has one round of one trial for a spec without a sweep.
	Rounds  []*Round `json:"rounds"`
	Swept   bool     `json:"swept,omitempty"`
	Outputs []Output `json:"outputs,omitempty"`
}

// Template is a labelled step before a trial's patches.
type Template struct {
	Label   string            `json:"label"`
	Step    string            `json:"step"`
	Version int               `json:"step_version"`
	Values  map[string]any    `json:"params,omitempty"`
	Needs   map[string]string `json:"needs,omitempty"`
	Unkeyed []string          `json:"unkeyed,omitempty"`
	// Given lists the parameters that the spec sets. The others have their defaults.
	Given []string `json:"given,omitempty"`
	// Unset has, for a parameter, the empty values that mean the same as no value. They stay out of the key.
	Unset map[string][]string `json:"unset,omitempty"`
	// Files lists the parameters that are a file or a list of files, with whether their names are part of the key.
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

// Foreign reports whether the step goes to a queue that someone else's worker serves.
func (t *Template) Foreign() bool { return ForeignQueue(t.Queue) }

// Patch gives one swept parameter one value.
type Patch struct {
	Name  string `json:"name"`
	Shown any    `json:"shown"`
	Edits []Edit `json:"edits"` // several if the name has a *
}

// Edit sets a parameter of one step, or a part of one.
type Edit struct {
	Label  string   `json:"label"`
	Path   []string `json:"path"`
	Value  any      `json:"value"`
	Clears string   `json:"clears,omitempty"` // another parameter, which this one replaces
	Merge  bool     `json:"merge,omitempty"`  // a mapping adds to the one that is there
}

// Choice is a patch as one trial has it. A search gives it a value of its own.
type Choice struct {
	Patch int      `json:"patch"`
	Value *float64 `json:"value,omitempty"`
}

// Round is one scan. Points and seeds are numbers of patches.
type Round struct {
	Name      string           `json:"name,omitempty"`
	Axes      [][][]int        `json:"axes,omitempty"`
	Exclude   [][][]int        `json:"exclude,omitempty"`
	Seeds     []int            `json:"seeds,omitempty"`
	Search    *Search          `json:"search,omitempty"`
	Objective *sweep.Objective `json:"objective,omitempty"`
	Labels    []string         `json:"labels"` // the steps to run
	Keep      int              `json:"keep,omitempty"`
	Early     *Early           `json:"early_stopping,omitempty"`
}

// Search is a search, with the patches of each dimension: its options, or the ends of its range.
type Search struct {
	sweep.Search
	Trials  int     `json:"trials"`
	Patches [][]int `json:"patches"`
}

// Early is early stopping. The looks before the last run only Labels, with Patches added.
type Early struct {
	sweep.Halving
	Label   string   `json:"label"`
	Labels  []string `json:"labels"`
	Patches []int    `json:"patches,omitempty"`
}

// Output copies one file of the artifact with a label.
type Output struct {
	Name  string `json:"name"`
	Label string `json:"label"`
	File  string `json:"file"`
}

// text returns the canonical JSON of values that came from JSON.
func text(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// Digest names the plan in a store.
func (p *Plan) Digest() string { return store.Digest(text(p)) }

// Adaptive reports whether what to run next depends on results within a round.
func (p *Plan) Adaptive() bool {
	return slices.ContainsFunc(p.Rounds, func(r *Round) bool { return r.Early != nil || r.Search != nil && r.Search.Adaptive(r.Search.Trials-1) })
}

// Template returns the step with a label, or nil.
func (p *Plan) Template(label string) *Template {
	if i := slices.IndexFunc(p.Steps, func(t *Template) bool { return t.Label == label }); i >= 0 {
		return p.Steps[i]
	}
	return nil
}

// Labels returns the steps' labels, each after its inputs.
func (p *Plan) Labels() (labels []string) {
	for _, t := range p.Steps {
		labels = append(labels, t.Label)
	}
	return labels
}

// Lineage returns a label and all that it depends on, each after its inputs.
func (p *Plan) Lineage(label string) (labels []string) {
	needed := map[string]bool{label: true}
	for _, t := range slices.Backward(p.Steps) {
		if needed[t.Label] {
			labels = append(labels, t.Label)
			for _, from := range t.Needs {
				needed[from] = true
			}
		}
	}
	slices.Reverse(labels)
	return labels
}

// apply returns the values after an edit, and leaves the given ones as they are.
func (e Edit) apply(values map[string]any, path []string) map[string]any {
	out := map[string]any{}
	maps.Copy(out, values)
	before, _ := out[path[0]].(map[string]any)
	more, isMapping := e.Value.(map[string]any)
	switch {
	case len(path) > 1:
		out[path[0]] = e.apply(before, path[1:])
	case e.Merge && isMapping && before != nil:
		before = maps.Clone(before)
		maps.Copy(before, more)
		out[path[0]] = before
	default:
		out[path[0]] = e.Value
	}
	if e.Clears != "" && len(path) == len(e.Path) {
		out[e.Clears] = 0
	}
	return out
}

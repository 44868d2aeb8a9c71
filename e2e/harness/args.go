package harness

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// Args is a command line, or a part of one. Its methods return a longer copy.
type Args []string

// With adds arguments.
func (a Args) With(more ...string) Args { return slices.Concat(a, more) }

// Set adds a --set flag for each setting.
func (a Args) Set(settings ...string) Args {
	for _, setting := range settings {
		a = a.With("--set", setting)
	}
	return a
}

// Short makes a fit of the example take seconds, and still give sound structures.
var Short = Args{"--set", "*.train_steps=60", "--samples", "100", "--device", Device()}

// ExampleFrames returns the flags that give the embedded example to a spec's step "frames".
func ExampleFrames(t testing.TB) Args {
	topology, trajectory := Example(t)
	return Args{}.Set("frames.topology="+topology, "frames.trajectories="+trajectory)
}

// Numbers returns count whole numbers from first on, as a list in YAML.
func Numbers(first, count int) string {
	var numbers []string
	for i := range count {
		numbers = append(numbers, strconv.Itoa(first+i))
	}
	return "[" + strings.Join(numbers, ", ") + "]"
}

// PaperSweeps gives the number of trials in each of the paper's sweeps, by its name under scans/.
var PaperSweeps = map[string]int{
	"encoders":            27,
	"decoders":            150,
	"diffusion":           90,
	"conditioner":         5,
	"conditioner-residue": 6,
}

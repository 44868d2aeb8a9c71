package train

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"github.com/gomlx/gomlx/ml/layers"
	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestAdamMatchesGolden(t *testing.T) {
	var golden struct {
		Tolerance Tolerance
		Beta2     float64
		Initial   []float64
		Gradients [][]float64
		Cases     []struct {
			LR     float64
			Decay  float64     `json:"weight_decay"`
			After  [][]float64 `json:"params_after_step"`
			First  []float64   `json:"final_m"`
			Second []float64   `json:"final_v"`
		}
	}
	Golden(t, "adam", &golden)
	Equal(t, "cases", len(golden.Cases), 3)
	size := len(golden.Initial)
	for _, c := range golden.Cases {
		// The moments are given too, so that they are in float64.
		given := NewWeights()
		given.Tensors["p"] = tensors.FromValue(golden.Initial)
		given.Tensors["adam/first/p"] = tensors.FromValue(make([]float64, size))
		given.Tensors["adam/second/p"] = tensors.FromValue(make([]float64, size))
		m := Must(Open(Device(), given))(t)
		valueOf := func(name string) []float64 { return Flat(Must(m.Weights())(t).Tensors[name].Value()) }

		optimiser := adam{beta2: golden.Beta2, decay: c.Decay}
		update := m.CompileTraining(func(n Net, in []*graph.Node) []*graph.Node {
			factors, gradient := in[0], in[1]
			loss := graph.ReduceAllSum(graph.Mul(n.Param("p", nil, size), gradient))
			optimiser.minimise(n, loss, factors)
			return []*graph.Node{loss}
		})
		for i, gradient := range golden.Gradients {
			factors := tensors.FromValue(optimiser.factors(c.LR, i+1))
			Must(update.Call(factors, tensors.FromValue(gradient)))(t)
			golden.Tolerance.Check(t, "weights", valueOf("p"), c.After[i])
		}
		// PyTorch keeps decaying means, where we keep decaying sums.
		first, second := valueOf("adam/first/p"), valueOf("adam/second/p")
		floats.Scale(1-adamBeta1, first)
		floats.Scale(1-golden.Beta2, second)
		golden.Tolerance.Check(t, "m", first, c.First)
		golden.Tolerance.Check(t, "v", second, c.Second)
		m.Close()
	}
}

// line learns y = 3x - 1 from noisy points, through one of GoMLX's layers and a named variable of ours.
func line(variable string) Task {
	return Task{
		Train:   []int{0, 1, 2, 3, 4, 5, 6, 7, 8},
		HeldOut: []int{9, 10},
		Batch: func(rows []int, rng *rand.Rand) ([]*tensors.Tensor, error) {
			var x, y [][]float32
			for _, row := range rows {
				at := float32(row) / 10
				x = append(x, []float32{at})
				y = append(y, []float32{3*at - 1 + float32(0.01*rng.NormFloat64())})
			}
			return []*tensors.Tensor{tensors.FromValue(x), tensors.FromValue(y)}, nil
		},
		Loss: func(n Net, batch []*graph.Node) *graph.Node {
			x, y := batch[0], batch[1]
			sloped := layers.NewDense(n.Scope(), x, 1).Done()
			got := graph.Add(sloped, n.Param(variable, Normal(1), 1, 1))
			return graph.ReduceAllMean(graph.Square(graph.Sub(got, y)))
		},
	}
}

func encoded(t *testing.T, w *Weights) []byte { return Must(w.Encode())(t) }

func lastOf[T any](items []T) T { return items[len(items)-1] }

// cancelAt returns a context that ends once the host has been told of an update.
func cancelAt(t *testing.T, host *MemoryHost, at int) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	host.OnStep = func(update int) {
		if update == at {
			cancel()
		}
	}
	return ctx
}

func TestTrainingLearnsAndResumesBitForBit(t *testing.T) {
	options := Defaults(400, 4, 0.1)
	task := line("offset")
	task.Snapshots = func(int, int) []int { return []int{5, 300} }
	whole := Must(Run(t.Context(), &MemoryHost{}, options, task))(t)
	Tolerance{Abs: 0.05}.Check(t, "offset", Must(whole.Weights.Floats("offset"))(t), -1)
	Tolerance{Abs: 1e-3}.Check(t, "held-out loss", lastOf(whole.Curve).HeldOut, 0)

	host := &MemoryHost{}
	for _, stop := range []int{7, 233} {
		_, err := Run(cancelAt(t, host, stop), host, options, task)
		Equal(t, "interrupted", errors.Is(err, context.Canceled), true)
		Equal(t, "last checkpoint", lastOf(host.Saved), stop)
	}
	host.OnStep = nil
	host.Undone = 0.25
	look := Must(Run(t.Context(), host, options, task))(t)
	Equal(t, "the end of a look", lastOf(look.Curve).Step, 300)

	updates := 0
	host.Undone = 0
	host.OnStep = func(int) { updates++ }
	resumed := Must(Run(t.Context(), host, options, task))(t)
	Equal(t, "updates after resuming", updates, 100)
	sameResult(t, resumed, whole)
	Equal(t, "the snapshot from before the breaks", encoded(t, resumed.Snapshots[0]), encoded(t, whole.Snapshots[0]))

	_, err := Run(t.Context(), host, options, line("another"))
	Refused(t, err, "does not match the model")
}

func TestDivergenceFailsClearlyAndIsNotSaved(t *testing.T) {
	host := &MemoryHost{}
	_, err := Run(t.Context(), host, Defaults(50, 4, 1e30), line("offset"))
	Refused(t, err, "diverged", "at step", "learning_rate")
	Equal(t, "checkpoints", len(host.Saved), 0)
}

func faultyBatch([]int, *rand.Rand) ([]*tensors.Tensor, error) { panic("a fault in the batch") }

func TestAPanicInABatchReachesTheCallerWithItsStack(t *testing.T) {
	task := line("offset")
	task.Batch = faultyBatch
	defer func() { Mentions(t, fmt.Sprint(recover()), "a fault in the batch", "train.faultyBatch") }()
	_, _ = Run(t.Context(), &MemoryHost{}, Defaults(10, 4, 0.1), task)
}

func TestAnEpochVisitsEachRowOnce(t *testing.T) {
	const epochs = 3
	Property(t, func(t *rapid.T) {
		rows := rapid.SliceOfNDistinct(rapid.Int(), 1, 40, rapid.ID).Draw(t, "rows")
		s := newSchedule(Options{
			Epochs: epochs,
			Batch:  rapid.IntRange(1, 50).Draw(t, "batch"),
			Seed:   rapid.Int64().Draw(t, "seed"),
		}, rows)
		perEpoch := len(rows) / s.Batch
		Equal(t, "updates", s.Steps, epochs*perEpoch)
		seen := map[int]bool{}
		for update := perEpoch; update < 2*perEpoch; update++ {
			for _, row := range s.rowsOf(update) {
				Equal(t, "a new row of the data", slices.Contains(rows, row) && !seen[row], true)
				seen[row] = true
			}
		}
	})
}

func TestWeightFilesRoundTripAndRefuseChanges(t *testing.T) {
	w := NewWeights()
	w.Set("a/scalar", []float32{float32(math.Pi)})
	w.Tensors["index"] = tensors.FromValue([][]int32{{1, 2}, {3, 4}})
	w.Notes["kind"] = "test"
	file := encoded(t, w)
	back := Must(Decode(file))(t)
	Equal(t, "notes", back.Notes, w.Notes)
	Equal(t, "scalar", back.Part("a/").Tensors["scalar"].Value(), any(float32(math.Pi)))
	Equal(t, "bytes", encoded(t, back), file)

	cutShort := file[:len(file)-1]
	for complaint, changed := range map[string][]byte{
		"not a whole": cutShort,
		"checksum":    slices.Concat(cutShort, []byte{0xff}),
		"upgrade":     bytes.Replace(file, []byte(`format":"1"`), []byte(`format":"9"`), 1),
	} {
		_, err := Decode(changed)
		Refused(t, err, complaint)
	}
}

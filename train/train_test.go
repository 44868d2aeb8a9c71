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
	for _, c := range golden.Cases {
		given, zeros := NewWeights(), make([]float64, len(golden.Initial))
		given.Tensors["p"] = tensors.FromValue(golden.Initial)
		given.Tensors["adam/first/p"], given.Tensors["adam/second/p"] = tensors.FromValue(zeros), tensors.FromValue(zeros)
		m, optimiser := Must(Open(Device(), given))(t), adam{golden.Beta2, c.Decay}
		step := m.CompileTraining(func(n Net, in []*graph.Node) []*graph.Node {
			loss := graph.ReduceAllSum(graph.Mul(n.Param("p", nil, len(zeros)), in[1]))
			optimiser.minimise(n, loss, in[0])
			return []*graph.Node{loss}
		})
		for i, gradient := range golden.Gradients {
			Must(step.Call(tensors.FromValue(optimiser.factors(c.LR, i+1)), tensors.FromValue(gradient)))(t)
			golden.Tolerance.Check(t, "weights", Must(m.Weights())(t).Tensors["p"].Value(), c.After[i])
		}
		moments := Must(m.Weights())(t).Tensors
		for i := range zeros {
			golden.Tolerance.Check(t, "m", (1-adamBeta1)*Flat(moments["adam/first/p"].Value())[i], c.First[i])
			golden.Tolerance.Check(t, "v", (1-golden.Beta2)*Flat(moments["adam/second/p"].Value())[i], c.Second[i])
		}
		m.Close()
	}
}

// line learns y = 3x - 1 from noisy points, through one variable of ours and one of GoMLX's layers.
func line(name string) Task {
	return Task{
		Train: []int{0, 1, 2, 3, 4, 5, 6, 7, 8}, HeldOut: []int{9, 10},
		Batch: func(rows []int, rng *rand.Rand) ([]*tensors.Tensor, error) {
			x, y := make([]float32, len(rows)), make([]float32, len(rows))
			for i, row := range rows {
				x[i] = float32(row) / 10
				y[i] = 3*x[i] - 1 + float32(0.01*rng.NormFloat64())
			}
			return []*tensors.Tensor{tensors.FromFlatDataAndDimensions(x, len(x), 1), tensors.FromFlatDataAndDimensions(y, len(y), 1)}, nil
		},
		Loss: func(n Net, batch []*graph.Node) *graph.Node {
			got := graph.Add(layers.NewDense(n.Scope(), batch[0], 1).Done(), n.Param(name, Normal(1), 1, 1))
			return graph.ReduceAllMean(graph.Square(graph.Sub(got, batch[1])))
		},
	}
}

func TestTrainingLearnsAndResumesBitForBit(t *testing.T) {
	options := Defaults(400, 4, 0.1)
	line := func(name string) Task {
		task := line(name)
		task.Snapshots = func(int, int) []int { return []int{5, 300} }
		return task
	}
	whole := Must(Run(t.Context(), &MemoryHost{}, options, line("offset")))(t)
	Tolerance{Abs: 0.05}.Check(t, "offset", Must(whole.Weights.Floats("offset"))(t), -1)
	Tolerance{Abs: 1e-3}.Check(t, "held-out loss", whole.Curve[len(whole.Curve)-1].HeldOut, 0)

	host := &MemoryHost{}
	for _, stop := range []int{7, 233} {
		ctx, cancel := context.WithCancel(t.Context())
		host.OnStep = func(step int) {
			if step == stop {
				cancel()
			}
		}
		_, err := Run(ctx, host, options, line("offset"))
		cancel()
		Equal(t, "interrupted", errors.Is(err, context.Canceled), true)
		Equal(t, "last checkpoint", host.Saved[len(host.Saved)-1], stop)
	}
	host.OnStep, host.Undone = nil, 0.25
	early := Must(Run(t.Context(), host, options, line("offset")))(t)
	Equal(t, "step of an early look", early.Curve[len(early.Curve)-1].Step, 300)
	host.Undone = 0
	steps := 0
	host.OnStep = func(int) { steps++ }
	resumed := Must(Run(t.Context(), host, options, line("offset")))(t)
	Equal(t, "steps after resuming", steps, 100)
	Equal(t, "curve", resumed.Curve, whole.Curve)
	Equal(t, "weights", Must(resumed.Weights.Encode())(t), Must(whole.Weights.Encode())(t))
	Equal(t, "the snapshot from before the breaks", Must(resumed.Snapshots[0].Encode())(t), Must(whole.Snapshots[0].Encode())(t))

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
	Property(t, func(t *rapid.T) {
		rows := rapid.SliceOfNDistinct(rapid.Int(), 1, 40, rapid.ID).Draw(t, "rows")
		s := newSchedule(Options{Epochs: 3, Batch: rapid.IntRange(1, 50).Draw(t, "batch"), Seed: rapid.Int64().Draw(t, "seed")}, rows)
		Equal(t, "steps", s.Steps, 3*(len(rows)/s.Batch))
		seen := map[int]bool{}
		for step := range s.Steps / 3 {
			for _, row := range s.batch(s.Steps/3 + step) {
				Equal(t, "a new row of the data", slices.Contains(rows, row) && !seen[row], true)
				seen[row] = true
			}
		}
	})
}

func TestWeightFilesRoundTripAndRefuseChanges(t *testing.T) {
	w := NewWeights()
	w.Set("a/scalar", []float32{float32(math.Pi)})
	w.Tensors["index"], w.Notes["kind"] = tensors.FromValue([][]int32{{1, 2}, {3, 4}}), "test"
	file := Must(w.Encode())(t)
	back := Must(Decode(file))(t)
	Equal(t, "notes", back.Notes, w.Notes)
	Equal(t, "scalar", back.Part("a/").Tensors["scalar"].Value(), any(float32(math.Pi)))
	Equal(t, "bytes", Must(back.Encode())(t), file)

	for want, changed := range map[string][]byte{
		"not a whole": file[:len(file)-1],
		"checksum":    append(slices.Clone(file[:len(file)-1]), 0xff),
		"upgrade":     bytes.Replace(file, []byte(`format":"1"`), []byte(`format":"9"`), 1),
	} {
		_, err := Decode(changed)
		Refused(t, err, want)
	}
}

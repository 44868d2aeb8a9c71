package model

import (
	"slices"
	"testing"

	"github.com/gomlx/gomlx/core/autodiff"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/train"
	"github.com/ldfpg/ldfpg/zarr"
)

func exampleDataset(t testing.TB) *md.Dataset {
	topology, trajectory := Example(t)
	return Must(md.Prepare(t.Context(), Must(md.OpenSystem(topology))(t), md.Scan{Runs: []string{trajectory}}, t.TempDir(), func(int) {}))(t)
}

func trainFor(t testing.TB, task train.Task, steps int, rate float64) *train.Result {
	return Must(train.Run(t.Context(), &MemoryHost{}, train.Defaults(steps, 0, rate), task))(t)
}

// pooled trains an encoder for some steps, and returns the inputs of a decoder.
func pooled(t testing.TB, d *md.Dataset, encoder Encoder, steps int, pool Pool) Inputs {
	in, dir := Inputs{Frames: d}, t.TempDir()
	embedder := Must(NewEmbedder(Device(), trainFor(t, Must(encoder.Task(in))(t), steps, 1e-2).Weights, d))(t)
	defer embedder.Close()
	pooling := Must(FitPool(t.Context(), pool, embedder, d))(t)
	out := Must(zarr.Create(dir, "frame", zarr.Axis{Name: "row", Size: pooling.Height}, zarr.Axis{Name: "column", Size: pooling.Width}))(t)
	OK(t, embedder.Embed(t.Context(), md.Sequence(d.Frames.Len()), func(_ []int, z []float32) error {
		return out.Append(Must(pooling.Apply(t.Context(), z))(t))
	}))
	OK(t, out.Finish(d.Frames.Layout))
	in.Latents, in.Pool = Must(md.OpenSeries(dir))(t), pooling.Weights
	return in
}

// decodingError returns some frames' squared error, as a share of their mean structure's.
func decodingError(t testing.TB, in Inputs, decoder *train.Weights, rows []int) float64 {
	decoding := Must(NewDecoding(Device(), decoder, in.Frames.Protein))(t)
	defer decoding.Close()
	got, want := Must(decoding.Reconstructing(in.Latents)(t.Context(), rows))(t), Must(in.Frames.Frames.Gather(rows))(t)
	mean := make([]float32, len(in.Frames.Mean))
	for i, v := range want {
		mean[i%len(mean)] += v / float32(len(rows))
	}
	ratio := geom.RMSD(got, want) / geom.RMSD(slices.Repeat(mean, len(rows)), want)
	return ratio * ratio
}

func generate(t testing.TB, bundle *train.Weights, seed int64, n int) (structures [][]float32) {
	g := Must(NewGenerator(Device(), bundle))(t)
	defer g.Close()
	OK(t, g.Generate(t.Context(), seed, 0, n, func(s Sample) error {
		structures = append(structures, s.Structure)
		return nil
	}))
	return structures
}

func distinct(structures [][]float32) int {
	return len(slices.CompactFunc(slices.SortedFunc(slices.Values(structures), slices.Compare), slices.Equal))
}

// double returns nested numbers as a float64 tensor.
func double(values any, dims ...int) *tensors.Tensor {
	return tensors.FromFlatDataAndDimensions(Flat(values), dims...)
}

// evaluate runs a function on weights, and returns its outputs and the weights after it.
func evaluate(t testing.TB, w *train.Weights, training bool, f train.Function, inputs ...*tensors.Tensor) ([]any, *train.Weights) {
	t.Helper()
	m := Must(train.Open(Device(), w))(t)
	defer m.Close()
	compile := m.Compile
	if training {
		compile = m.CompileTraining
	}
	var values []any
	for _, output := range Must(compile(f).Call(inputs...))(t) {
		values = append(values, output.Value())
	}
	return values, Must(m.Weights())(t)
}

// gradients returns the loss's gradient for each named weight.
func gradients(n train.Net, w *train.Weights, loss *graph.Node, names ...string) []*graph.Node {
	nodes := make([]*graph.Node, len(names))
	for i, name := range names {
		nodes[i] = n.Param(name, nil, w.Tensors[name].Shape().Dimensions...)
	}
	return autodiff.Gradient(loss, nodes...)
}

// Package modeltest holds what the tests of both model families share: short trainings on the example,
// and measures of their results.
package modeltest

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/geom"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
)

// ExampleDataset prepares all frames of the embedded example.
func ExampleDataset(t testing.TB) *md.Dataset {
	topology, trajectory := Example(t)
	return prepare(t, topology, trajectory)
}

func prepare(t testing.TB, topology string, trajectories ...string) *md.Dataset {
	system := Must(md.OpenSystem(topology))(t)
	return Must(md.Prepare(t.Context(), system, md.Scan{Runs: trajectories}, t.TempDir(), func(int) {}))(t)
}

// TinyDataset is the example's first four residues in 40 frames.
func TinyDataset(t testing.TB) *md.Dataset {
	d := ExampleDataset(t)
	residues := d.Residues[:4]
	atoms := d.Atoms[:residues[3].End]
	var frames [][]float32
	for _, row := range train.Spread(d.Frames.Train, 40) {
		frame := Must(d.Frames.Gather([]int{row}))(t)
		frames = append(frames, frame[:3*len(atoms)])
	}
	protein := md.NewProtein(md.Topology{Atoms: atoms, Residues: residues}, frames[0])
	path := filepath.Join(t.TempDir(), "tiny.pdb")
	OK(t, md.WriteFile(path, protein, frames...))
	return prepare(t, path)
}

// Trainable is anything that has a training.
type Trainable interface {
	Task(model.Inputs) (train.Task, error)
}

// Train trains a part with its usual batch.
func Train(t testing.TB, part Trainable, in model.Inputs, updates int, rate float64) *train.Result {
	return trainTask(t, Must(part.Task(in))(t), updates, rate)
}

func trainTask(t testing.TB, task train.Task, updates int, rate float64) *train.Result {
	return Must(train.Run(t.Context(), &MemoryHost{}, train.Defaults(updates, 0, rate), task))(t)
}

// OneBatch is the rows of the tiny dataset that Overfit trains on.
var OneBatch = []int{0, 9, 18, 27}

// Overfit trains a part on OneBatch alone.
func Overfit(t testing.TB, part Trainable, in model.Inputs, updates int) *train.Result {
	task := Must(part.Task(in))(t)
	task.Train = OneBatch
	task.HeldOut = OneBatch
	return trainTask(t, task, updates, 1e-2)
}

// Pooled trains an encoder, pools its embeddings, and returns the inputs of a decoder but for their Parts.
func Pooled(t testing.TB, d *md.Dataset, encoder model.Encoder, updates int, pool model.Pool) model.Inputs {
	trained := Train(t, &encoder, model.Inputs{Frames: d}, updates, 1e-2)
	embedder := Must(model.NewEmbedder(Device(), trained.Weights, d))(t)
	defer embedder.Close()
	pooling := Must(model.FitPool(t.Context(), pool, embedder, d))(t)
	dir := t.TempDir()
	OK(t, pooling.Save(t.Context(), dir, embedder, func(float64, int) {}))
	latents := Must(md.OpenSeries(filepath.Join(dir, model.LatentsArray)))(t)
	return model.Inputs{Frames: d, Latents: latents, Pool: pooling.Weights}
}

// Reconstruct decodes the latents of some frames.
func Reconstruct(t testing.TB, in model.Inputs, decoder *train.Weights, rows []int) []float32 {
	decoding := Must(model.NewDecoding(Device(), in.Parts, decoder, in.Frames.Protein))(t)
	defer decoding.Close()
	return Must(decoding.Reconstruct(t.Context(), in.Latents, rows))(t)
}

// DecodingError returns some frames' squared error, as a fraction of their mean structure's.
func DecodingError(t testing.TB, in model.Inputs, decoder *train.Weights, rows []int) float64 {
	got := Reconstruct(t, in, decoder, rows)
	want := Must(in.Frames.Frames.Gather(rows))(t)
	mean := make([]float32, len(in.Frames.Mean))
	for i, value := range want {
		mean[i%len(mean)] += value / float32(len(rows))
	}
	ratio := geom.RMSD(got, want) / geom.RMSD(slices.Repeat(mean, len(rows)), want)
	return ratio * ratio
}

// Generate returns the first n structures of a seed.
func Generate(t testing.TB, parts model.Registry, file *train.Weights, seed int64, n int) [][]float32 {
	generator := Must(model.NewGenerator(Device(), parts, file))(t)
	defer generator.Close()
	var structures [][]float32
	OK(t, generator.Generate(t.Context(), seed, 0, n, func(s model.Sample) error {
		structures = append(structures, s.Structure)
		return nil
	}))
	return structures
}

// Distinct counts the structures that differ.
func Distinct(structures [][]float32) int {
	sorted := slices.SortedFunc(slices.Values(structures), slices.Compare)
	return len(slices.CompactFunc(sorted, slices.Equal))
}

// Learning returns the names of a trained decoder's weights, but for running statistics, a frozen first
// stage and the fixed ones that are named.
func Learning(trained *train.Weights, fixed ...string) []string {
	fixed = append(fixed, "mean", "variance")
	var names []string
	for _, name := range slices.Sorted(maps.Keys(trained.Tensors)) {
		frozen := strings.HasPrefix(name, "backbone/")
		if !frozen && !slices.Contains(fixed, path.Base(name)) {
			names = append(names, name)
		}
	}
	return names
}

package steps

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/tuned"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
	"github.com/ldfpg/ldfpg/train"
	"github.com/ldfpg/ldfpg/zarr"
)

var update = flag.Bool("update", false, "record the results of new keys, and this kind of CPU's digests")

const goldenSpec, goldenFile = "testdata/golden.yaml", "testdata/golden.json"

func goldenWorker(t *testing.T) *worker {
	topology, trajectory := Example(t)
	return newWorker(t, goldenSpec, "frames.topology="+topology, "frames.trajectories="+trajectory)
}

func TestGoldenCoversEveryStep(t *testing.T) {
	w := goldenWorker(t)
	covered := map[string]bool{}
	for _, template := range w.graph.Templates {
		covered[template.Step] = true
	}
	for _, name := range w.steps.Names() {
		if !covered[name] {
			t.Errorf("%s has no stage of the step %s; add a short one, and run the tests with -update",
				goldenSpec, name)
		}
	}
}

// A store serves whatever it has under a key, so a step's Version must rise whenever its result changes.
func TestGoldenKeysDecideResults(t *testing.T) {
	var recorded map[string]record
	OK(t, json.Unmarshal(Read(t, goldenFile), &recorded))
	w := goldenWorker(t)
	next := map[string]record{}
	var newKeys []string
	for _, label := range w.graph.Labels() {
		if !allIn(next, w.stage(label).Needs) {
			continue // An input has changed, and this step is not to blame for what follows from that.
		}
		reconciled, err := reconcile(w.record(label), recorded)
		if err != nil {
			t.Errorf("%s: %v", label, err)
			continue
		}
		next[label] = reconciled
		if reconciled.Key == recorded[label].Key {
			w.restoreKept(label)
		} else {
			newKeys = append(newKeys, label)
		}
	}
	if !*update && len(newKeys) > 0 {
		t.Errorf("%v have new keys, so users will compute them anew; if that is meant, run with -update", newKeys)
	}
	if *update && !t.Failed() {
		for _, label := range newKeys {
			w.saveKept(label)
		}
		text := Must(json.MarshalIndent(next, "", "  "))(t)
		Write(t, ".", goldenFile, append(text, '\n'))
	}
}

func allIn(records map[string]record, needs map[string]string) bool {
	for _, label := range needs {
		if _, ok := records[label]; !ok {
			return false
		}
	}
	return true
}

// record computes a stage and describes its result.
func (w *worker) record(label string) record {
	made := w.artifact(label)
	contents := files(w.t, made.Dir)
	var listing bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(contents)) {
		fmt.Fprintln(&listing, name, shortDigest(contents[name]))
	}
	r := record{
		Step:    made.Step,
		Version: made.Version,
		Key:     w.stage(label).Key,
		Digests: map[string]string{kindOfCPU(): shortDigest(listing.Bytes())},
		Files:   fingerprints(w.t, made),
	}
	if made.Step == new(tuned.StateDenoiser).Kind() {
		states := w.artifact(w.stage(label).Needs["states"])
		weights := Must(train.Load(states.Path(model.WeightsFile)))(w.t)
		r.Choices = denoiserSizes(w.t, weights)
	}
	return r
}

// denoiserSizes returns the sizes that the denoiser gives itself. No short training reaches its length, and the
// example reaches only one case of its rules.
func denoiserSizes(t *testing.T, states *train.Weights) []string {
	var sizes []string
	for _, residues := range []int{5, 15, 20, 30, 100, 300, 1000} {
		dir := t.TempDir()
		out := Must(zarr.Create(dir, "frame", zarr.Axis{Name: "row", Size: residues}))(t)
		OK(t, out.Append(make([]float32, residues)))
		OK(t, out.Finish(md.Layout{}))
		latents := Must(md.OpenSeries(dir))(t)
		for _, frames := range []int{50, 2000, 100_000} {
			latents.Train = md.Sequence(frames)
			var denoiser tuned.StateDenoiser
			task := Must(denoiser.Task(model.Inputs{Latents: latents, Prior: states}))(t)
			sizes = append(sizes, fmt.Sprintf("%d residues, %d frames: width %d, batch %d, %d steps",
				residues, frames, denoiser.Width, task.UsualBatch, task.UsualSteps))
		}
	}
	return sizes
}

package steps

import (
	"bytes"
	"testing"

	"github.com/ldfpg/ldfpg/internal/store/digest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// shortFit plans the default recipe on a copy of the example that has a user's own names.
func shortFit(t *testing.T, name string, settings ...string) *worker {
	topology, trajectory := Example(t)
	dir := t.TempDir()
	ownTopology := Write(t, dir, name+"/"+name+".pdb", Read(t, topology))
	ownTrajectory := Write(t, dir, name+"/"+name+".xtc", Read(t, trajectory))
	settings = append(settings,
		"frames.topology="+ownTopology, "frames.trajectories="+ownTrajectory, "frames.stride=20",
		"*.train_steps=2", "diffusion.width=16", "diffusion.sampler_steps=2", "sample.samples=16")
	return newWorker(t, Write(t, dir, "spec.yaml", "extends: tuned"), settings...)
}

func TestFilesFollowFromTheKeyAlone(t *testing.T) {
	first := shortFit(t, "unpublished-mutant")
	page := files(t, first.artifact("report").Dir)[reportFile]
	_, trajectory := Example(t)
	Mentions(t, string(page), "trajectory 1", digest.Of(Read(t, trajectory)), "took 8 s on the CPU")

	second := shortFit(t, "another", "*.checkpoint_seconds=7")
	for _, label := range first.graph.Labels() {
		Equal(t, "the key of "+label, second.stage(label).Key, first.stage(label).Key)
		got := files(t, second.artifact(label).Dir)
		want := files(t, first.artifact(label).Dir)
		Equal(t, "the files of "+label, len(got), len(want))
		for name, content := range want {
			Equal(t, label+"/"+name+" repeats", bytes.Equal(got[name], content), true)
			Equal(t, label+"/"+name+" names a file", bytes.Contains(content, []byte("unpublished-mutant")), false)
		}
	}
}

func TestTimeAndEnergyAreInAScoresMetricsAndNotInItsFiles(t *testing.T) {
	w := shortFit(t, "protein")
	quick := w.artifact("score")
	delete(w.made, quick.Address)
	for key, made := range w.made {
		made.Seconds *= 100
		w.made[key] = made
	}
	slow := w.artifact("score")
	Equal(t, "seconds of the quick run", quick.Metrics["energy.cpu_seconds"], 8)
	Equal(t, "seconds of the slow run", slow.Metrics["energy.cpu_seconds"], 800)
	Tolerance{Rel: 1e-12}.Check(t, "energy", slow.Metrics["energy.kwh"], 800*65*0.8*1.3/3.6e6)
	for name, content := range files(t, quick.Dir) {
		Equal(t, name+" repeats", bytes.Equal(files(t, slow.Dir)[name], content), true)
	}
}

package ensemble

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ldfpg/ldfpg/internal/paper"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/modeltest"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/model"
)

// exampleGenerator is the smallest of the paper's models, hardly trained.
func exampleGenerator(t *testing.T) *model.Generator {
	encoder := model.Encoder{Form: "paper", Latent: 2, Terms: 1, Neighbours: 1}
	pool := &paper.BlindPool{Block: model.Block{Height: 2, Width: 1}}
	in := modeltest.Pooled(t, modeltest.TinyDataset(t), encoder, 1, pool)
	decoder := &paper.BlindDecoder{AtomNetwork: paper.AtomNetwork{
		MLP:         paper.MLP{Layers: 2, Width: 4},
		Conditioned: paper.Conditioned{Conditioner: "x_ref", Output: "displacement"},
		Attention:   "none",
	}}
	denoiser := &paper.DDPM{Network: "mlp", Width: 4, Section: model.WholeLatent, Snapshots: 1}
	denoiser.NoiseSchedule = paper.NoiseSchedule{Schedule: "linear", Timesteps: 2, BetaStart: 0.1, BetaEnd: 0.2}
	bundle := model.Bundle{
		Protein:  in.Frames.Protein,
		Denoiser: modeltest.Train(t, denoiser, in, 1, 1e-3).Weights,
		Decoder:  modeltest.Train(t, decoder, in, 1, 1e-3).Weights,
	}
	generator := Must(model.NewGenerator(Device(), model.Registry{decoder, denoiser}, Must(bundle.Pack())(t)))(t)
	t.Cleanup(generator.Close)
	return generator
}

// folder is where a request writes. Its guard refuses every file that exists, and notes the marked ones.
type folder struct {
	dir    string
	marked []string
}

func (f *folder) request() Request {
	return Request{
		Samples:  3,
		Out:      filepath.Join(f.dir, "out.pdb"),
		Topology: filepath.Join(f.dir, "top.pdb"),
		Guard: Guard{
			Check: func(path string) error {
				if _, err := os.Stat(path); err == nil {
					return fmt.Errorf("%s is the user's", filepath.Base(path))
				}
				return nil
			},
			Mark: func(path string) { f.marked = append(f.marked, filepath.Base(path)) },
		},
	}
}

func (f *folder) holds(t *testing.T, want ...string) {
	t.Helper()
	var names []string
	for _, entry := range Must(os.ReadDir(f.dir))(t) {
		names = append(names, entry.Name())
	}
	if diff := cmp.Diff(want, names); diff != "" {
		t.Errorf("files (-want +got):\n%s", diff)
	}
}

func TestAnEnsembleIsWrittenWholeOrNotAtAll(t *testing.T) {
	generator := exampleGenerator(t)
	write := func(request Request, progress func(float64)) (*model.Yield, error) {
		writer, err := Prepare(generator, request)
		if err != nil {
			return nil, err
		}
		defer writer.Close()
		return writer.Write(t.Context(), progress)
	}
	unwatched := func(float64) {}

	t.Run("both files", func(t *testing.T) {
		f := &folder{dir: t.TempDir()}
		Must(write(f.request(), unwatched))(t)
		f.holds(t, "out.pdb", "top.pdb")
		Equal(t, "marked", f.marked, []string{"out.pdb", "top.pdb"})
		Equal(t, "structures", bytes.Count(Read(t, f.dir, "out.pdb"), []byte("ENDMDL")), 3)
	})

	t.Run("a topology that is already right is left alone", func(t *testing.T) {
		f := &folder{dir: t.TempDir()}
		OK(t, md.WriteFile(f.request().Topology, generator.Protein, generator.Protein.Reference))
		Must(write(f.request(), unwatched))(t)
		Equal(t, "marked", f.marked, []string{"out.pdb"})
	})

	t.Run("another topology of the same size is the user's", func(t *testing.T) {
		f := &folder{dir: t.TempDir()}
		moved := slices.Clone(generator.Protein.Reference)
		moved[0] += 0.01
		OK(t, md.WriteFile(f.request().Topology, generator.Protein, moved))
		_, err := Prepare(generator, f.request())
		Refused(t, err, "top.pdb is the user's")
		f.holds(t, "top.pdb")
	})

	t.Run("a file that appears meanwhile", func(t *testing.T) {
		f := &folder{dir: t.TempDir()}
		_, err := write(f.request(), func(float64) { Write(t, f.dir, "top.pdb", "mine") })
		Refused(t, err, "top.pdb is the user's")
		f.holds(t, "top.pdb")
		Equal(t, "its content", string(Read(t, f.dir, "top.pdb")), "mine")
	})

	t.Run("a range that is out of reach", func(t *testing.T) {
		f := &folder{dir: t.TempDir()}
		request := f.request()
		request.Filter = &model.Filter{Measure: func([]float32) float64 { return 0 }, Low: 1, High: 2, MaxDraws: 20}
		yield, err := write(request, unwatched)
		Equal(t, "it gives up", errors.Is(err, model.ErrOutOfReach), true)
		Equal(t, "draws below the range", yield.Below, 20)
		f.holds(t)
	})
}

package tuned

import (
	"fmt"
	"os"
	"runtime/debug"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/internal/testkit/modeltest"
	"github.com/ldfpg/ldfpg/train"
)

func residentMiB(t *testing.T) float64 {
	debug.FreeOSMemory()
	var pages, residentPages int
	Must(fmt.Sscan(string(Read(t, "/proc/self/statm")), &pages, &residentPages))(t)
	return float64(residentPages*os.Getpagesize()) / (1 << 20)
}

// The CPU backend keeps its buffers outside Go's heap, where nothing collects one that is lost.
func TestATrainingsMemoryDoesNotGrowWithItsUpdates(t *testing.T) {
	const early, late = 30, 90
	if testing.Short() {
		t.Skip("slow without SIMD")
	}
	in := pooled(t, modeltest.ExampleDataset(t), usualEncoder, 5, RegressionPool{Size: 12, Frames: 500})
	in.Prior = fitStates(t, in, States{FramesPerState: 32, MaxStates: 4, Rank: 16, Components: 6})
	denoiser := &StateDenoiser{Width: 32, NoiseMean: -0.5, NoiseSpread: 1, Timesteps: 4}
	task := Must(denoiser.Task(in))(t)

	resident := map[int]float64{}
	host := &MemoryHost{OnStep: func(update int) {
		if update == early || update == late {
			resident[update] = residentMiB(t)
		}
	}}
	Must(train.Run(t.Context(), host, train.Defaults(late, 1024, 1e-3), task))(t)
	Tolerance{Abs: 64}.Check(t, "growth in MiB", max(0, resident[late]-resident[early]), 0)
}

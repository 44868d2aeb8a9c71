package model

import (
	"fmt"
	"os"
	"runtime/debug"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/train"
)

func residentMiB(t *testing.T) float64 {
	debug.FreeOSMemory()
	var size, resident int
	Must(fmt.Sscan(string(Read(t, "/proc/self/statm")), &size, &resident))(t)
	return float64(resident*os.Getpagesize()) / (1 << 20)
}

// The CPU backend keeps its buffers outside Go's heap, where nothing collects one that is lost.
func TestATrainingsMemoryDoesNotGrowWithItsSteps(t *testing.T) {
	if testing.Short() {
		t.Skip("slow without SIMD")
	}
	in := pooled(t, exampleDataset(t), Encoder{"tuned", 8, 4, 4}, 5, &RegressionPool{Size: 12, Frames: 500})
	in.Prior = Must((&States{32, 4, 16, 6}).Fit(t.Context(), in.Latents, in.Pool, train.Random(1, "", 0)))(t)
	resident := map[int]float64{}
	host := &MemoryHost{OnStep: func(step int) {
		if step == 30 || step == 90 {
			resident[step] = residentMiB(t)
		}
	}}
	Must(train.Run(t.Context(), host, train.Defaults(90, 1024, 1e-3), Must((&StateDenoiser{32, -0.5, 1, 4}).Task(in))(t)))(t)
	Tolerance{Abs: 64}.Check(t, "growth in MiB", max(0, resident[90]-resident[30]), 0)
}

package device

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/gobackend"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// fakeGPU is a CPU backend whose programs can be made to misbehave.
type fakeGPU struct {
	compute.Backend
	onCompile func() error
	onRun     func(answer []float32) error
	runs      int
	closed    bool
}

func (g *fakeGPU) Builder(name string) compute.Builder {
	return fakeBuilder{g.Backend.Builder(name), g}
}

func (g *fakeGPU) Finalize() { g.closed = true }

type fakeBuilder struct {
	compute.Builder
	gpu *fakeGPU
}

func (b fakeBuilder) Compile() (compute.Executable, error) {
	if b.gpu.onCompile != nil {
		return nil, b.gpu.onCompile()
	}
	program, err := b.Builder.Compile()
	return fakeProgram{program, b.gpu}, err
}

type fakeProgram struct {
	compute.Executable
	gpu *fakeGPU
}

func (p fakeProgram) Execute(
	in []compute.Buffer, donate []bool, on compute.DeviceNum,
) ([]compute.Buffer, error) {
	p.gpu.runs++
	out, err := p.Executable.Execute(in, donate, on)
	if err != nil || p.gpu.onRun == nil {
		return out, err
	}
	answer, err := out[0].Data()
	if err != nil {
		return nil, err
	}
	return out, p.gpu.onRun(answer.([]float32))
}

// replace makes a device open in another way, until the test ends.
func replace(t *testing.T, name string, open opener) {
	original := backends[name]
	t.Cleanup(func() { backends[name] = original })
	backends[name] = proven(open)
}

func install(t *testing.T, name string, gpu *fakeGPU) {
	gpu.Backend = Must(gobackend.New(cpuOptions))(t)
	replace(t, name, func() (compute.Backend, error) { return gpu, nil })
}

func TestAGPUThatLoadsAndCannotComputeIsNotPresent(t *testing.T) {
	brokenGPUs := map[string]fakeGPU{
		"could not find cuBLAS": {
			onRun: func([]float32) error { return errors.New("could not find cuBLAS\n  paths") },
		},
		"unsupported PTX": {
			onCompile: func() error { return errors.New("unsupported PTX") },
		},
		"panic with an error": {
			onRun: func([]float32) error { panic(errors.New("panic with an error")) },
		},
		"panic with text": {
			onCompile: func() error { panic("panic with text") },
		},
		"wrong answer, 0": {
			onRun: func(answer []float32) error {
				clear(answer)
				return nil
			},
		},
		"wrong answer, NaN": {
			onRun: func(answer []float32) error {
				answer[len(answer)-1] = float32(math.NaN())
				return nil
			},
		},
	}
	for cause, gpu := range brokenGPUs {
		t.Run(cause, func(t *testing.T) {
			install(t, CUDA, &gpu)
			Equal(t, "auto", Must(Resolve(Auto))(t), CPU)
			Equal(t, "the GPU is let go", gpu.closed, true)
			reason, hasDriver := WhyNotGPU()
			Refused(t, reason, cause)
			Equal(t, "a driver", hasDriver, true)

			_, err := Resolve(CUDA)
			Refused(t, err, "device cuda cannot be used", cause,
				"R550", "7.5", "cuBLAS", "--device cpu")
			Equal(t, "line breaks", strings.Count(err.Error(), "\n"), 0)

			install(t, XLA, &gpu)
			_, err = Resolve(XLA)
			Refused(t, err, "device xla cannot be used", cause, "--device cpu")
		})
	}
}

func TestAGPUIsProvenOnceAndCheckFindsAnErrorThatSticks(t *testing.T) {
	gpu := &fakeGPU{}
	install(t, CUDA, gpu)
	Equal(t, "auto", Must(Resolve(Auto))(t), CUDA)
	reason, hasDriver := WhyNotGPU()
	OK(t, reason)
	Equal(t, "a driver", hasDriver, true)
	Equal(t, "calculations", gpu.runs, 1)
	OK(t, Check(CUDA))

	gpu.onRun = func([]float32) error { return errors.New("illegal address") }
	Refused(t, Check(CUDA), "no longer computes", "illegal address", "start this process again")
	gpu.onRun = func([]float32) error { panic("lost") }
	Refused(t, Check(CUDA), "no longer computes", "lost")
	OK(t, Check(CPU))
}

func TestAGPUThatDoesNotOpenSaysWhetherThereIsADriver(t *testing.T) {
	replace(t, CUDA, func() (compute.Backend, error) {
		return nil, fmt.Errorf("%w: no library", errNoDriver)
	})
	reason, hasDriver := WhyNotGPU()
	Refused(t, reason, "no NVIDIA driver")
	Equal(t, "a driver", hasDriver, false)

	replace(t, CUDA, func() (compute.Backend, error) { panic("bad symbol") })
	reason, hasDriver = WhyNotGPU()
	Refused(t, reason, "bad symbol")
	Equal(t, "a driver", hasDriver, true)
}

// This ties openCUDA to the wording of the backend's refusal.
func TestAMachineWithoutNVIDIAsToolsHasNoDriver(t *testing.T) {
	if _, err := exec.LookPath("nvidia-smi"); err == nil {
		t.Skip("this machine has NVIDIA's tools")
	}
	if _, err := os.Stat("/proc/driver/nvidia"); err == nil {
		t.Skip("this machine has NVIDIA's driver")
	}
	reason, hasDriver := WhyNotGPU()
	Refused(t, reason, "no NVIDIA driver")
	Equal(t, "a driver", hasDriver, false)
}

func TestADriverThatHangsIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		over := make(chan struct{})
		defer close(over)
		open := proven(func() (compute.Backend, error) {
			<-over
			return nil, errNoDriver
		})
		_, err := open()
		Refused(t, err, "no answer in 2m")
	})
}

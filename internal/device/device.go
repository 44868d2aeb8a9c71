// Package device opens the GoMLX backend that a model runs on.
package device

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/gobackend"
)

// The devices that can be asked for.
const (
	Auto = "auto"
	CPU  = "cpu"
	CUDA = "cuda"
	XLA  = "xla"
)

// Choices lists them.
var Choices = []string{Auto, CPU, CUDA, XLA}

// pluginVariable names the PJRT plugin that XLA runs on.
const pluginVariable = "LDFPG_PJRT_PLUGIN"

// cpuOptions runs one operation at a time, each on all cores. Running several at once is slower on
// two cores, and leaks buffers, so that a training's memory grows with every training step.
const cpuOptions = "ops_sequential"

// cudaNeeds follows from the backend's kernels, which are PTX 8.4 for sm_75.
const cudaNeeds = "it needs an NVIDIA GPU of compute capability 7.5 or more, " +
	"driver R550 or newer, and cuBLAS"

var errNoDriver = errors.New("no NVIDIA driver")

// backends opens each device once in a process, so that trainings that run side by side divide the
// cores through one scheduler.
var backends = map[string]opener{
	CPU:  sync.OnceValues(openCPU),
	CUDA: proven(openCUDA),
	XLA:  proven(openXLA),
}

func openCPU() (compute.Backend, error) { return gobackend.New(cpuOptions) }

// Accelerated reports whether a device counts as a GPU, for queues and for energy.
func Accelerated(name string) bool { return name == CUDA || name == XLA }

// Resolve turns a choice of device into one that works. A GPU works if it has passed a test
// calculation. Only Auto falls back to the CPU.
func Resolve(choice string) (string, error) {
	if choice != Auto {
		_, err := Backend(choice)
		return choice, err
	}
	if _, err := Backend(CUDA); err == nil {
		return CUDA, nil
	}
	return CPU, nil
}

// WhyNotGPU returns why Auto takes the CPU, or nil if it takes the GPU. It also reports whether the
// machine has NVIDIA's driver, since nobody expects a GPU on a machine without one.
func WhyNotGPU() (reason error, hasDriver bool) {
	_, reason = Backend(CUDA)
	return reason, !errors.Is(reason, errNoDriver)
}

// Check repeats the test calculation on a resolved device. It is needed because, after some errors,
// CUDA fails at everything until the process ends.
func Check(name string) error {
	backend, err := Backend(name)
	if err != nil {
		return err
	}
	err = guarded(func() error { return probe(backend) })
	if err != nil {
		return fmt.Errorf("device %s no longer computes: %s; start this process again",
			name, firstLine(err))
	}
	return nil
}

// Backend returns the backend of a resolved device.
func Backend(name string) (compute.Backend, error) {
	open, ok := backends[name]
	if !ok {
		return nil, fmt.Errorf("there is no device %q; choose one of %s",
			name, strings.Join(Choices, ", "))
	}
	backend, err := open()
	if err != nil {
		return nil, unusableError{device: name, cause: err}
	}
	return backend, nil
}

// unusableError is a device that did not open, or failed its test calculation.
type unusableError struct {
	device string
	cause  error
}

func (e unusableError) Error() string {
	remedy := "mend that"
	if e.device == CUDA {
		remedy = cudaNeeds + "; provide those"
	}
	return fmt.Sprintf("device %s cannot be used: %s; %s, or choose --device %s",
		e.device, firstLine(e.cause), remedy, CPU)
}

func (e unusableError) Unwrap() error { return e.cause }

// firstLine leaves out the lists of paths and the compiler's logs that follow a backend's errors.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// Package device opens the GoMLX backend that a model runs on.
package device

import (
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

// cpuOptions runs one operation at a time, each on all cores. Running several at once was slower on two cores,
// and never gave some of their buffers back, so that a training's memory grew with every step.
const cpuOptions = "ops_sequential"

// A process has one backend for each device, so that trainings side by side share the cores through one scheduler.
var backends = map[string]func() (compute.Backend, error){
	CPU:  sync.OnceValues(func() (compute.Backend, error) { return gobackend.New(cpuOptions) }),
	CUDA: sync.OnceValues(openCUDA),
	XLA:  sync.OnceValues(openXLA),
}

// Accelerated reports whether a device counts as a GPU, for queues and for energy.
func Accelerated(name string) bool { return name == CUDA || name == XLA }

// Resolve turns a choice of device into one that works. Only Auto falls back to the CPU.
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

// Backend returns the backend of a resolved device.
func Backend(name string) (compute.Backend, error) {
	open, ok := backends[name]
	if !ok {
		return nil, fmt.Errorf("there is no device %q; choose one of %s", name, strings.Join(Choices, ", "))
	}
	backend, err := open()
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return nil, fmt.Errorf("device %s cannot be used: %s; mend that, or choose --device %s", name, cause, CPU)
	}
	return backend, nil
}

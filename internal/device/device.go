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
)

// A process has one backend for each device, so that trainings side by side share the cores through one scheduler.
var backends = map[string]func() (compute.Backend, error){
	CPU:  sync.OnceValues(func() (compute.Backend, error) { return gobackend.New("") }),
	CUDA: sync.OnceValues(openCUDA),
}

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
		return nil, fmt.Errorf("there is no device %q; choose %s, %s or %s", name, Auto, CPU, CUDA)
	}
	backend, err := open()
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return nil, fmt.Errorf("device %s cannot be used: %s; mend that, or choose --device %s", name, cause, CPU)
	}
	return backend, nil
}

package device

import (
	"fmt"
	"os"
	"strings"

	"github.com/gomlx/compute"
	cuda "github.com/gomlx/compute-cuda"
)

// openCUDA turns TF32 off: its ten bits would round a coordinate to about 0.03 Å.
func openCUDA() (compute.Backend, error) {
	backend, err := cuda.New("notf32")
	if err != nil && !driverInstalled(err) {
		return nil, fmt.Errorf("%w: %w", errNoDriver, err)
	}
	return backend, err
}

// driverInstalled tells whether NVIDIA's driver is here at all. It reads the text of the backend's
// refusal, because the backend exports no error to compare with. It also checks for the kernel's
// part of the driver, which a container may have without the library.
func driverInstalled(refusal error) bool {
	hasLibrary := !strings.Contains(refusal.Error(), "could not find CUDA driver library")
	_, err := os.Stat("/proc/driver/nvidia/version")
	hasKernelModule := err == nil
	return hasLibrary || hasKernelModule
}

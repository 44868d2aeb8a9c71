//go:build !linux

package device

import (
	"fmt"

	"github.com/gomlx/compute"
)

func openCUDA() (compute.Backend, error) {
	return nil, fmt.Errorf("%w: CUDA needs Linux", errNoDriver)
}

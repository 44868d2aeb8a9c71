//go:build !linux

package device

import (
	"errors"

	"github.com/gomlx/compute"
)

func openCUDA() (compute.Backend, error) { return nil, errors.New("CUDA needs Linux") }

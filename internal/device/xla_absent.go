//go:build !xla

package device

import (
	"errors"

	"github.com/gomlx/compute"
)

func openXLA() (compute.Backend, error) {
	return nil, errors.New("this build has no XLA; build with -tags xla, " +
		"and name a PJRT plugin in $" + pluginVariable)
}

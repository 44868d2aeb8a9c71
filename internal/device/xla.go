//go:build xla

package device

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gomlx/compute"
	"github.com/gomlx/go-xla/compute/xla"
)

// openXLA gives go-xla an absolute path, with which it neither searches for a plugin nor fetches one.
func openXLA() (compute.Backend, error) {
	named := os.Getenv(pluginVariable)
	if named == "" {
		return nil, errors.New("$" + pluginVariable + " must name the file of a PJRT plugin")
	}
	path, err := filepath.Abs(named)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	return xla.New(path + ",tf32=false")
}

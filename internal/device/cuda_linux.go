package device

import (
	"github.com/gomlx/compute"
	cuda "github.com/gomlx/compute-cuda"
)

// openCUDA turns TF32 off: its ten bits would round a coordinate to about 0.03 Å.
func openCUDA() (compute.Backend, error) { return cuda.New("notf32") }

package train

import "math"

// origin says where a training began. Every checkpoint repeats it, which is how a training tells its own
// checkpoints from the last one of the training that it continues.
type origin struct {
	InitFrom  string `json:"init_from,omitempty"` // names the training that it continues
	Inherited int    `json:"inherited,omitempty"` // the steps that that one took
}

// parentOf names the training that the host's continues, or returns "".
func parentOf(host Host) string {
	continuing, ok := host.(interface{ InitFrom() string })
	if !ok {
		return ""
	}
	return continuing.InitFrom()
}

// inheritedBy reports whether a saved state is that of the parent of a training, rather than the training's own.
func (s *state) inheritedBy(parent string, length int) bool {
	switch {
	case s.Length != length:
		return true
	case parent == "":
		return false
	case s.Origin == nil: // a parent has always finished
		return s.Step == s.Length
	}
	return s.Origin.InitFrom != parent
}

// lastStep returns where a share of the steps after the inherited ones ends. A share is at least one step.
func lastStep(share float64, inherited, length int) int {
	const rounding = 1e-6 // keeps a third of 300 steps from becoming 101
	own := math.Ceil(share*float64(length-inherited) - rounding)
	return min(length, inherited+max(1, int(own)))
}

package train

import "math"

// origin says where a training began. Every checkpoint repeats it, which is how a training tells its own
// checkpoints from the last one of its parent, the training that it continues.
type origin struct {
	InitFrom  string `json:"init_from,omitempty"` // names the parent
	Inherited int    `json:"inherited,omitempty"` // the updates that the parent made
}

// parentOf names the training that the host's continues, or returns "".
func parentOf(host Host) string {
	continuing, ok := host.(interface{ InitFrom() string })
	if !ok {
		return ""
	}
	return continuing.InitFrom()
}

// inheritedBy reports whether a saved state is that of a training's parent, and not the training's own.
func (s *state) inheritedBy(parent string, length int) bool {
	switch {
	case s.Length != length:
		return true
	case parent == "":
		return false
	case s.Origin == nil:
		// The checkpoint does not say where it began. It can be the parent's only if it is finished.
		return s.Step == s.Length
	}
	return s.Origin.InitFrom != parent
}

// lastUpdate returns where a look ends that makes a share of the updates after the inherited ones. It
// makes at least one.
func lastUpdate(share float64, inherited, length int) int {
	const rounding = 1e-6 // This keeps a third of 300 updates from becoming 101.
	own := math.Ceil(share*float64(length-inherited) - rounding)
	return min(length, inherited+max(1, int(own)))
}

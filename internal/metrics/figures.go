// Package metrics scores ensembles against MD. docs/scores.md defines each figure.
package metrics

import (
	"maps"
	"math"
	"strconv"
)

// Figures are scores by name. One that is not defined for the input, such as a side-chain figure of
// a backbone, is left out.
type Figures map[string]float64

// The prefixes of figures that are not of the ensemble against all frames. They combine as
// MD + HeldOut.
const (
	HeldOut = "held_out." // against the frames kept from training
	MD      = "md."       // of as many MD frames, in the ensemble's place
)

// The prefixes of figures for held-out frames that went through a part of the model, and for those
// frames themselves.
const (
	Encoder  = "encoder."
	Decoder  = "decoder."
	Original = "original."
)

// Add copies figures in, with a prefix before their names.
func (f Figures) Add(prefix string, others Figures) {
	for name, value := range others {
		f[prefix+name] = value
	}
}

// defined deletes the figures that are not finite, and returns the rest.
func (f Figures) defined() Figures {
	maps.DeleteFunc(f, func(_ string, value float64) bool {
		return math.IsNaN(value) || math.IsInf(value, 0)
	})
	return f
}

// Text returns a figure as it is shown in tables, or a dash if it is not defined.
func (f Figures) Text(name string) string {
	value, ok := f[name]
	if !ok {
		return "-"
	}
	size := math.Abs(value)
	wouldShowAsZero := value != 0 && size < 5e-5
	switch {
	case size >= 1e7 || wouldShowAsZero:
		return strconv.FormatFloat(value, 'e', 1, 64)
	case value == float64(int64(value)):
		return strconv.FormatInt(int64(value), 10)
	case size < 1:
		return strconv.FormatFloat(value, 'f', 4, 64)
	}
	return strconv.FormatFloat(value, 'f', 2, 64)
}

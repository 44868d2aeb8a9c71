package model

import (
	"fmt"

	"github.com/ldfpg/ldfpg/train"
)

func snapshotName(number int) string { return fmt.Sprint("snapshot", number) }

// WithSnapshots returns a training's weights, to which it has added the training's snapshots.
func WithSnapshots(result *train.Result) *train.Weights {
	for i, snapshot := range result.Snapshots {
		result.Weights.Add(snapshotName(i+1)+"/", snapshot)
	}
	return result.Weights
}

// Snapshots names the states of a training that some weights hold, as [train.Net.In] takes them. The
// first is the training's end, whose name is empty.
func Snapshots(w *train.Weights) []string {
	names := []string{""}
	for {
		next := snapshotName(len(names))
		if len(w.Part(next+"/").Tensors) == 0 {
			return names
		}
		names = append(names, next)
	}
}

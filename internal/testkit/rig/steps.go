package rig

import (
	"context"
	"math"
	"strconv"

	"github.com/ldfpg/ldfpg/step"
)

// Params are those of every step that Define returns.
type Params struct {
	Value int `json:"value"`
}

// Define returns a step that takes any inputs.
func Define(info step.Info, run func(context.Context, *step.Job, Params) error) *step.Step {
	info.MoreInputs = true
	return step.Define(info, Params{}, run)
}

// Counter returns the step "count", which trains by counting to 90, or on from its checkpoint. Its loss is its
// value less the count. It notes in began where each attempt began.
func Counter(began *[]int) *step.Step {
	return Define(step.Info{Name: "count", Resumable: true}, func(ctx context.Context, job *step.Job, p Params) error {
		saved, err := job.LoadCheckpoint(ctx)
		if err != nil {
			return err
		}
		count, _ := strconv.Atoi(string(saved)) // no checkpoint counts as 0
		*began = append(*began, count)
		if end := int(math.Round(90 * job.Share())); count < end {
			count = end
			if err := job.SaveCheckpoint(ctx, count, []byte(strconv.Itoa(count))); err != nil {
				return err
			}
		}
		return job.SetMetrics(map[string]float64{"loss": float64(p.Value - count)})
	})
}

// Package gyration is an example plugin: a step that measures how compact an ensemble is.
package gyration

import (
	"context"
	"math"

	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
)

type params struct {
	Atom string `json:"atom" doc:"the name of the atoms to measure"`
}

// Step reports the mean radius of gyration.
var Step = step.Define(step.Info{
	Name:    "gyration",
	Version: 1,
	Doc:     "Measures an ensemble's mean radius of gyration.",
	Inputs:  []step.Input{{Name: "ensemble", Kind: "an ensemble"}},
}, params{Atom: "CA"}, run)

func run(ctx context.Context, job *step.Job, p params) error {
	input := job.Inputs["ensemble"]
	system, err := md.OpenSystem(input.Path("topology.pdb"))
	if err != nil {
		return err
	}
	atoms := system.Heavy.Named(p.Atom)
	if len(atoms) == 0 {
		return step.BadInput("the protein has no atom %s; try CA", p.Atom)
	}
	var sum, count float64
	structures := md.Scan{Runs: []string{input.Path("ensemble.xtc")}, Generated: true}
	err = system.Visit(ctx, structures, func(_ int, x []float32) error {
		sum += radius(x, atoms)
		count++
		return nil
	})
	if err != nil {
		return err
	}
	return job.SetMetrics(map[string]float64{"radius": sum / count})
}

// radius is the root of the atoms' variance, summed over the three axes.
func radius(x []float32, atoms []int) float64 {
	count := float64(len(atoms))
	variance := 0.0
	for axis := range 3 {
		var mean, meanSquare float64
		for _, atom := range atoms {
			coordinate := float64(x[3*atom+axis])
			mean += coordinate / count
			meanSquare += coordinate * coordinate / count
		}
		variance += meanSquare - mean*mean
	}
	return math.Sqrt(variance)
}

// Package compile turns a spec into a plan. It also writes a trial of a plan as a spec again, and
// brings a stored plan up to date with this build's steps.
package compile

import (
	"context"
	"errors"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/step"
)

// Options are what a plan depends on besides its spec.
type Options struct {
	Steps step.Registry
	// Store is asked only for artifacts that the spec names.
	Store *store.Store
	// GPU sends accelerated steps to the GPU's queue.
	GPU bool
}

// builder holds a plan while it is built. Its methods go on after a fault where they can, and
// return all their faults joined, so that the user sees them in one go.
type builder struct {
	Options
	spec  *spec.Spec
	plan  *plan.Plan
	files *fileFinder

	// The next four are by label.

	// definitions lacks a step that is unknown, or that only someone else's worker has.
	definitions map[string]*step.Step
	// pinned has the lineage of a stored artifact, which ends with the artifact itself.
	pinned map[string][]*artifacts.Manifest
	// setParams has the parameters that the spec, a flag or the sweep sets.
	setParams map[string][]string
	// lastSetting is where to report a fault of the template as a whole.
	lastSetting map[string]spec.Node

	// size counts a setting once for each template that gets it. Past its limits, tooLarge is the
	// one fault to report.
	size     spec.Size
	tooLarge error
}

// Build checks a spec against the steps, reads the user's files for their digests, and writes
// nothing. It returns all the faults that it finds at once.
func Build(ctx context.Context, s *spec.Spec, options Options) (*plan.Plan, error) {
	b := &builder{
		Options:     options,
		spec:        s,
		plan:        &plan.Plan{Format: plan.Format, Name: s.Name, Swept: len(s.Sweep) > 0},
		files:       &fileFinder{ctx: ctx},
		definitions: map[string]*step.Step{},
		pinned:      map[string][]*artifacts.Manifest{},
		setParams:   map[string][]string{},
		lastSetting: map[string]spec.Node{},
	}
	faults := errors.Join(
		s.Faults,
		b.addTemplates(ctx),
		b.applyOverrides(),
		b.addOutputs(),
		b.addRounds(),
		b.checkRequired(),
	)
	if b.tooLarge != nil {
		return nil, b.tooLarge
	}
	if faults != nil {
		return nil, faults
	}
	if err := b.checkSweepSize(); err != nil {
		return nil, err
	}
	if err := b.checkStages(); err != nil {
		return nil, err
	}
	return b.plan, nil
}

func (b *builder) applyOverrides() error {
	var faults []error
	for _, override := range b.spec.Overrides {
		patch, err := b.patchOf(override)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		for _, edit := range patch.Edits {
			b.apply(edit)
		}
	}
	return errors.Join(faults...)
}

func (b *builder) addOutputs() error {
	var faults []error
	for _, written := range b.spec.Outputs {
		output := plan.Output{Name: written.Name, Label: written.Label, File: written.File}
		b.plan.Outputs = append(b.plan.Outputs, output)
		faults = append(faults, b.checkLabel(written.At, written.Label))
	}
	return errors.Join(faults...)
}

// checkLabel refuses a label that the spec does not have. The fault is reported at a node.
func (b *builder) checkLabel(at spec.Node, label string) error {
	if b.spec.Find(label) != nil {
		return nil
	}
	return at.Errorf("the spec has no step %q; %s", label, spec.Suggest(label, b.spec.Labels()))
}

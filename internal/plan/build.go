package plan

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

// Setting is what a spec is planned in.
type Setting struct {
	Steps step.Registry
	// Store is asked only for artifacts that the spec names.
	Store *store.Store
	// GPU sends accelerated steps to the GPU's queue.
	GPU bool
}

type builder struct {
	Setting
	spec  *spec.Spec
	plan  *Plan
	files *files
	// By label. A step that only another's worker has, or that is unknown, has no definition.
	defs   map[string]*step.Step
	pinned map[string][]*store.Manifest // with their lineage
	set    map[string][]string          // the parameters that something sets
	last   map[string]spec.Node         // where to report a fault of the whole step
	// size counts a setting once for each step that gets it. Past its limits, tooLarge is the one fault to report.
	size     spec.Size
	tooLarge error
}

// Build checks a spec against the steps, reads the user's files for their digests, and writes nothing.
// It returns all the faults that it finds at once.
func Build(ctx context.Context, s *spec.Spec, setting Setting) (*Plan, error) {
	b := &builder{
		Setting: setting, spec: s, plan: &Plan{Format: Format, Name: s.Name, Swept: len(s.Sweep) > 0},
		files: &files{ctx: ctx},
		defs:  map[string]*step.Step{}, pinned: map[string][]*store.Manifest{}, set: map[string][]string{}, last: map[string]spec.Node{},
	}
	errs := []error{s.Faults}
	for _, st := range s.Steps {
		errs = append(errs, b.define(ctx, st))
	}
	order, err := b.order()
	errs = append(errs, err)
	for _, st := range order {
		errs = append(errs, b.addTemplate(st))
	}
	for _, o := range s.Overrides {
		patch, err := b.patch(o)
		b.apply(patch.Edits...)
		errs = append(errs, err)
	}
	for _, o := range s.Outputs {
		b.plan.Outputs, errs = append(b.plan.Outputs, Output{o.Name, o.Step, o.File}), append(errs, b.checkLabel(o.At, o.Step))
	}
	errs = append(errs, b.addRounds(), b.checkRequired())
	if b.tooLarge != nil {
		return nil, b.tooLarge
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if err := b.checkSweepSize(); err != nil {
		return nil, err
	}
	if err := b.checkTrials(); err != nil {
		return nil, err
	}
	return b.plan, nil
}

func (b *builder) define(ctx context.Context, st *spec.Step) error {
	label := st.Label.Text()
	b.last[label] = st.Label
	if st.Artifact.Given() {
		m, err := b.Store.Find(ctx, st.Artifact.Text())
		if err == nil {
			b.pinned[label], err = b.Store.Lineage(ctx, m.Address)
		}
		if err != nil {
			return st.Artifact.Errorf("%v", err)
		}
		b.defs[label] = b.Steps[m.Step]
		return nil
	}
	if b.defs[label] = b.Steps[st.Uses.Text()]; b.defs[label] == nil && !ForeignQueue(st.Queue) {
		return st.Uses.Errorf("this program has no step %q; %s", st.Uses.Text(), spec.Suggest(st.Uses.Text(), b.Steps.Names()))
	}
	return nil
}

func (b *builder) addTemplate(st *spec.Step) error {
	label, def := st.Label.Text(), b.defs[st.Label.Text()]
	t := &Template{
		Label: label, Step: st.Uses.Text(), Version: st.Version, Values: map[string]any{}, Needs: map[string]string{}, Files: map[string]bool{},
		Queue: st.Queue, Retries: st.Retries, Timeout: st.Timeout,
	}
	b.plan.Steps = append(b.plan.Steps, t)
	for name, link := range st.Needs {
		t.Needs[name] = link.Step.Text()
	}
	if t.Queue == "" {
		if t.Queue = CPUQueue; b.GPU && def != nil && def.Accelerated {
			t.Queue = GPUQueue
		}
	}
	if lineage := b.pinned[label]; len(lineage) > 0 {
		m := lineage[len(lineage)-1]
		t.Step, t.Version, t.Pinned, t.PinnedKey = m.Step, m.Version, m.Address, m.Key
	} else if def != nil {
		t.describe(def)
		t.Values = defaultsOf(def)
	}
	var errs []error
	for _, setting := range st.Settings {
		e, _, err := b.edit(st, setting)
		if errs = append(errs, err); err == nil {
			b.apply(e)
		}
	}
	return errors.Join(errs...)
}

func defaultsOf(def *step.Step) map[string]any { return plain(def.Defaults()).(map[string]any) }

// describe notes all of a step's definition that its keys depend on, so that they follow from the plan alone.
func (t *Template) describe(def *step.Step) {
	t.Version = def.Version
	t.Unkeyed, t.NestedFiles = nil, nil
	t.Files = map[string]bool{}
	t.Unset = map[string][]string{}
	defaults := defaultsOf(def)
	for _, p := range def.Params {
		if !p.Keyed() {
			t.Unkeyed = append(t.Unkeyed, p.Name)
		}
		if isFileOrList(p) {
			t.Files[p.Name] = p.KeysNames()
		} else if p.HoldsFiles() {
			t.NestedFiles = append(t.NestedFiles, p.Name)
		}
		if unset := unsetValues(p, defaults[p.Name]); unset != nil {
			t.Unset[p.Name] = unset
		}
	}
}

func (b *builder) apply(edits ...Edit) {
	for _, e := range edits {
		t := b.plan.Template(e.Label)
		t.Values = e.apply(t.Values, e.Path)
		for _, name := range []string{e.Path[0], e.Clears} {
			if name != "" && !slices.Contains(t.Given, name) {
				t.Given = append(t.Given, name)
			}
		}
		slices.Sort(t.Given)
	}
}

func (b *builder) checkRequired() (err error) {
	for _, st := range b.spec.Steps {
		label := st.Label.Text()
		if b.defs[label] == nil || st.Artifact.Given() {
			continue
		}
		for _, p := range b.defs[label].Params {
			if p.Required() && !slices.Contains(b.set[label], p.Name) {
				err = errors.Join(err, st.Label.Errorf("%s.%s is not set; add it under \"with\", or pass --set %[1]s.%[2]s=VALUE", label, p.Name))
			}
		}
	}
	return err
}

// checkTrials lets the steps refuse their stages. For a later round it takes the first trial of the one before as the winner.
func (b *builder) checkTrials() error {
	g, bases := b.plan.Graph(), [][]Choice{nil}
	for i, r := range b.plan.Rounds {
		studies, err := b.plan.studies(r, bases)
		if err != nil {
			return err
		}
		if len(studies) == 0 {
			return b.spec.Sweep[i].At.Errorf("every point is excluded; exclude less")
		}
		for _, s := range studies {
			for _, t := range s.trials {
				g.look(t, 0)
				g.look(t, r.rungs()-1)
			}
		}
		bases = [][]Choice{studies[0].trials[0].choices}
	}
	views, faults := map[*Stage]*step.Planned{}, map[string]error{}
	pinned := b.pinnedViews()
	for _, stage := range g.Stages {
		view := &step.Planned{Label: stage.Label, Step: stage.Step, Key: stage.StoreKey}
		view.Inputs = map[string]*step.Planned{}
		view.Params = stage.Encode(func(f step.File) any { return f })
		for name, from := range stage.Inputs {
			view.Inputs[name] = views[from]
		}
		if views[stage] = view; stage.Pinned != "" {
			views[stage] = pinned[stage.Label]
		} else if def := b.defs[stage.Label]; def != nil {
			// One trial stands for all that have the same fault.
			if err := def.Check(view.Params, view.Inputs); err != nil && faults[stage.Label+err.Error()] == nil && len(faults) < 20 {
				faults[stage.Label+err.Error()] = b.last[stage.Label].Errorf("%s: %v", stage.Name, err)
			}
		}
	}
	var errs []error
	for _, fault := range slices.Sorted(maps.Keys(faults)) {
		errs = append(errs, faults[fault])
	}
	return errors.Join(errs...)
}

// pinnedViews returns the pinned artifacts as the steps after them see them, by label. Artifacts with one key
// and different addresses are shown with different keys, so that a step can refuse to mix them.
func (b *builder) pinnedViews() map[string]*step.Planned {
	firstAddress := map[string]string{}
	keyOf := func(m *store.Manifest) string {
		if firstAddress[m.Key] == "" {
			firstAddress[m.Key] = m.Address
		}
		if firstAddress[m.Key] == m.Address {
			return m.Key
		}
		return m.Address
	}
	views := map[string]*step.Planned{}
	for _, t := range b.plan.Steps {
		views[t.Label] = pinnedView(t.Label, b.pinned[t.Label], keyOf)
	}
	return views
}

// pinnedView rebuilds what planning once saw from an artifact's lineage, whose last entry is the artifact.
func pinnedView(label string, lineage []*store.Manifest, keyOf func(*store.Manifest) string) (view *step.Planned) {
	views := map[string]*step.Planned{}
	for _, m := range lineage {
		view = &step.Planned{Label: label, Step: m.Step, Key: keyOf(m), Params: m.Params}
		view.Inputs = map[string]*step.Planned{}
		for name, address := range m.Inputs {
			if views[address] != nil {
				view.Inputs[name] = views[address]
			}
		}
		views[m.Address] = view
	}
	return view
}

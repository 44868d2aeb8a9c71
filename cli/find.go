package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/userfiles"
	"github.com/ldfpg/ldfpg/pipelines"
	"github.com/ldfpg/ldfpg/step"
)

// findRun returns the run with an ID or a name, or else the one of an --out folder.
func (a *app) findRun(ctx context.Context, s *store.Store, name string) (store.Run, error) {
	runs, err := s.Runs(ctx)
	if err != nil {
		return store.Run{}, err
	}
	named, err := s.ChooseRun(runs, name)
	exact := err == nil && (named.ID == name || named.Name == name)
	ofFolder, isFolder := runOfFolder(runs, name)
	switch {
	case exact && isFolder && ofFolder.ID != named.ID:
		a.warn(fmt.Sprintf("%s is taken for the latest run of that name; for the folder's run, write ./%[1]s", name))
	case !exact && isFolder:
		if written := userfiles.ReadLedger(name).Run; written != "" && written != ofFolder.ID {
			a.warn(fmt.Sprintf("%s is taken for %s, which was last sent there; its files are still those of %s", name, ofFolder.ID, written))
		}
		return ofFolder, nil
	case err != nil && strings.HasSuffix(name, ".yaml"):
		if given, unread := spec.Load(name, pipelines.Recipes); unread == nil {
			err = step.BadInput("%s is a spec's file; give the name of its runs, which is %s", name, given.Name)
		}
	}
	return named, err
}

// runOfFolder returns the run whose files a folder holds, or a later one that is to write there.
func runOfFolder(runs []store.Run, dir string) (store.Run, bool) {
	written := userfiles.ReadLedger(dir).Run
	wanted, _ := filepath.Abs(dir) // with no working folder, only the ledger can match
	machine, _ := os.Hostname()
	at := slices.IndexFunc(runs, func(r store.Run) bool {
		othersPath := r.Cluster != "" && r.Machine != machine
		sentHere := r.Out != "" && !othersPath && (r.Out == wanted || userfiles.SameFile(r.Out, dir))
		mayStillWrite := r.State != store.Done || r.Cluster != ""
		return r.ID == written || sentHere && (written == "" || mayStillWrite)
	})
	if at < 0 || dir == "" {
		return store.Run{}, false
	}
	return runs[at], true
}

func (a *app) loadRun(ctx context.Context, s *store.Store, name string) (store.Run, *plan.Plan, error) {
	run, err := a.findRun(ctx, s, name)
	if err != nil {
		return run, nil, err
	}
	p, err := plan.Load(ctx, s, run.Plan)
	return run, p, err
}

// cutLabel splits RUN:LABEL. A run that is given by its folder may have colons of its own.
func cutLabel(reference string) (run, label string, found bool) {
	at := strings.LastIndexByte(reference, ':')
	if at < 0 {
		return reference, "", false
	}
	return reference[:at], reference[at+1:], true
}

func (a *app) findArtifact(ctx context.Context, reference string) (*store.Store, *store.Manifest, error) {
	s, err := a.openStore()
	if err != nil {
		return nil, nil, err
	}
	if name, label, ofRun := cutLabel(reference); ofRun {
		m, err := a.artifactOfRun(ctx, s, name, label)
		return s, m, err
	}
	m, err := s.Find(ctx, reference)
	if step.IsBadInput(err) {
		if _, noRun := a.findRun(ctx, s, reference); noRun == nil {
			err = step.BadInput("%s is a run; add the label of one of its steps, as in %[1]s:sample", reference)
		}
	}
	return s, m, err
}

// runThatWrote replaces a folder by the run whose files it holds, since a later run may never write there.
// Any other name stays.
func runThatWrote(ctx context.Context, s *store.Store, name string) string {
	written := userfiles.ReadLedger(name).Run
	if written == "" || name == "" {
		return name
	}
	runs, _ := s.Runs(ctx) // finding the run meets the same fault
	if slices.ContainsFunc(runs, func(r store.Run) bool { return r.Name == name || r.ID == name }) {
		return name
	}
	return written
}

func (a *app) artifactOfRun(ctx context.Context, s *store.Store, name, label string) (*store.Manifest, error) {
	run, p, err := a.loadRun(ctx, s, runThatWrote(ctx, s, name))
	if err != nil {
		return nil, err
	}
	if err := checkLabel(run, p, label); err != nil {
		return nil, err
	}
	status, err := p.In(s).Status(ctx, run.ID, false)
	if err != nil {
		return nil, err
	}
	if stage := status.BestStage(label); stage != nil {
		return stage.Artifact, nil
	}
	if p.Swept && status.Best() == nil {
		return nil, step.BadInput("%s has no best trial, which must be fully trained and ranked by an objective; "+
			"'ldfpg results %[1]s' shows its trials, and with --json the address of each of their steps", run.ID)
	}
	return nil, step.BadInput("%s has no finished step %q; 'ldfpg status %[1]s' shows how far it is", run.ID, label)
}

func checkLabel(run store.Run, p *plan.Plan, label string) error {
	if p.Template(label) == nil {
		return step.BadInput("%s has no step %q; %s", run.ID, label, spec.Suggest(label, p.Labels()))
	}
	return nil
}

package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/userfiles"
	"github.com/ldfpg/ldfpg/step"
)

// Artifact is an artifact with what the store knows about it.
type Artifact struct {
	*artifacts.Manifest
	Names []string `json:"names,omitempty"`
	// Lineage has the artifact and all that it came from, each after its inputs. Only Describe fills it.
	Lineage []*artifacts.Manifest `json:"lineage,omitempty"`
}

// Artifacts returns all that the store has, the latest last.
func (e *Engine) Artifacts(ctx context.Context) ([]Artifact, error) {
	manifests, err := e.store.Artifacts.Manifests(ctx)
	if err != nil {
		return nil, err
	}
	names, err := e.store.Names.ByAddress(ctx)
	if err != nil {
		return nil, err
	}
	all := make([]Artifact, len(manifests))
	for i, manifest := range manifests {
		all[i] = Artifact{Manifest: manifest, Names: names[manifest.Address]}
	}
	return all, nil
}

// Names returns the names that people have given to artifacts, in order.
func (e *Engine) Names(ctx context.Context) ([]string, error) {
	byAddress, err := e.store.Names.ByAddress(ctx)
	if err != nil {
		return nil, err
	}
	names := slices.Concat(slices.Collect(maps.Values(byAddress))...)
	slices.Sort(names)
	return names, nil
}

// Describe adds its names and its lineage to an artifact.
func (e *Engine) Describe(ctx context.Context, manifest *artifacts.Manifest) (Artifact, error) {
	names, err := e.store.Names.ByAddress(ctx)
	if err != nil {
		return Artifact{}, err
	}
	lineage, err := e.store.Artifacts.Lineage(ctx, manifest.Address)
	if err != nil {
		return Artifact{}, err
	}
	return Artifact{Manifest: manifest, Names: names[manifest.Address], Lineage: lineage}, nil
}

// StoredArtifact returns the artifact with a name, or with an address that starts so. Unlike a user's reference,
// that is never taken for a path.
func (e *Engine) StoredArtifact(ctx context.Context, name string) (*artifacts.Manifest, error) {
	return e.store.Names.Find(ctx, name)
}

// FindArtifact returns the artifact that a user has named. A reference is a name, the start of an address, or
// RUN:LABEL for a stage of a run's best trial.
func (e *Engine) FindArtifact(ctx context.Context, reference string) (*artifacts.Manifest, error) {
	// A run that is given by its folder may have colons of its own.
	if at := strings.LastIndexByte(reference, ':'); at >= 0 {
		return e.artifactOfRun(ctx, reference[:at], reference[at+1:])
	}
	manifest, err := e.StoredArtifact(ctx, reference)
	if !step.IsBadInput(err) {
		return manifest, err
	}
	if _, findErr := e.find(ctx, reference); findErr == nil {
		return nil, step.BadInput("%s is a run; add the label of one of its steps, as in %[1]s:sample", reference)
	}
	return nil, err
}

func (e *Engine) artifactOfRun(ctx context.Context, reference, label string) (*artifacts.Manifest, error) {
	runs, err := e.store.Runs.List(ctx)
	if err != nil {
		return nil, err
	}
	// Here a folder stands for the run whose files it holds, since a later run may never write there.
	isFolder := reference != "" && !slices.ContainsFunc(runs, hasName(reference))
	if written := userfiles.ReadLedger(reference).Run; written != "" && isFolder {
		reference = written
	}
	run, err := e.choose(runs, reference)
	if err != nil {
		return nil, err
	}
	status, err := e.storedStatus(ctx, run)
	if err != nil {
		return nil, err
	}
	if err := checkLabel(run, status.Plan, label); err != nil {
		return nil, err
	}
	if stage := status.BestStage(label); stage != nil {
		return stage.Artifact, nil
	}
	if status.Plan.Swept && status.Best() == nil {
		return nil, step.BadInput("%s has no best trial, which must be fully trained and ranked by an objective; "+
			"'ldfpg results %[1]s' shows its trials, and with --json the address of each of their steps", run.ID)
	}
	return nil, step.BadInput("%s has no finished step %q; 'ldfpg status %[1]s' shows how far it is", run.ID, label)
}

// Name gives a name to an artifact. It takes one that another artifact has only if told to.
func (e *Engine) Name(ctx context.Context, manifest *artifacts.Manifest, name string, take bool) error {
	return e.store.Names.Set(ctx, name, manifest.Address, take)
}

// Unname removes a name, and leaves its artifact.
func (e *Engine) Unname(ctx context.Context, name string) error {
	return e.store.Names.Remove(ctx, name)
}

// Copied says what a copy did in another store.
type Copied struct {
	store.Copied
	Location string
}

// Copy copies an artifact and its names to another store. Of what it came from, the files go along only where
// withFiles says so.
func (e *Engine) Copy(
	ctx context.Context, manifest *artifacts.Manifest, location string, withFiles func(*artifacts.Manifest) bool,
) (Copied, error) {
	other, err := e.openStore(location)
	if err != nil {
		return Copied{}, err
	}
	copied, err := e.store.CopyTo(ctx, other, manifest.Address, withFiles)
	return Copied{Copied: copied, Location: other.Location}, err
}

// Verified is what a check of artifacts found.
type Verified struct {
	Checked int `json:"checked"`
	// Damaged says for each damaged artifact what is wrong with it.
	Damaged []string `json:"damaged"`
}

// Verify reads some artifacts, or with no references all of them, and checks every digest. With forget it drops
// what is damaged, so that it is computed again.
func (e *Engine) Verify(ctx context.Context, references []string, forget bool) (Verified, error) {
	addresses, err := e.addressesOf(ctx, references)
	if err != nil {
		return Verified{}, err
	}
	faults := make([]string, len(addresses))
	err = parallel.For(ctx, len(addresses), func(i int) error {
		err := e.store.Verify(ctx, addresses[i], forget)
		if !errors.Is(err, bucket.ErrDamaged) {
			return err
		}
		faults[i] = err.Error()
		return nil
	})
	damaged := slices.DeleteFunc(faults, func(fault string) bool { return fault == "" })
	return Verified{Checked: len(addresses), Damaged: damaged}, err
}

func (e *Engine) addressesOf(ctx context.Context, references []string) ([]string, error) {
	if len(references) == 0 {
		return e.store.Artifacts.Addresses(ctx)
	}
	var addresses []string
	for _, reference := range references {
		address, err := e.addressOf(ctx, reference)
		if err != nil {
			return nil, err
		}
		addresses = append(addresses, address)
	}
	return addresses, nil
}

// addressOf also works for a name or an address whose artifact is too damaged for FindArtifact.
func (e *Engine) addressOf(ctx context.Context, reference string) (string, error) {
	if !strings.Contains(reference, ":") {
		return e.store.Names.Resolve(ctx, reference)
	}
	manifest, err := e.FindArtifact(ctx, reference)
	if err != nil {
		return "", err
	}
	return manifest.Address, nil
}

package gc

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/ldfpg/ldfpg/internal/parallel"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
)

// survey is what a store holds at one moment, and what of it is wanted.
//
// Every object has an owner, and is kept or deleted with it. An owner is an address, the ID of a
// run, or the digest of a plan, a search or one of the user's files.
type survey struct {
	store Parts
	rule  Rule
	items []item
	// changed has the time of each owner's latest object.
	changed map[string]time.Time
	// wanted holds the owners that stay.
	wanted map[string]bool
	// busy holds the addresses that someone is writing to.
	busy map[string]bool
	// missing has the wanted addresses that have no whole artifact.
	missing []string
	// described has the manifest of each address that has one.
	described map[string]*artifacts.Manifest
}

// item is an object, with its top folder and its owner.
type item struct {
	bucket.Object
	folder string
	owner  string
}

func (i item) isManifest() bool { return i.Key == layout.ManifestKey(i.owner) }

func (i item) describesArtifact() bool { return i.isManifest() || i.Key == layout.LineageKey(i.owner) }

func (i item) isCheckpoint() bool { return i.folder == layout.Checkpoints || i.folder == layout.Kept }

// collectedFolders are all folders but that of the names, which only people remove.
var collectedFolders = []string{
	layout.Runs, layout.Failures, layout.Progress, layout.Pulses, layout.Logs,
	layout.Plans, layout.Searches,
	layout.Artifacts, layout.Checkpoints, layout.Kept, layout.Inputs,
	layout.Leases, layout.Holds, layout.Pending,
}

// takeSurvey lists the objects before it reads what is wanted, so that nothing that is written
// meanwhile can be taken for garbage.
func takeSurvey(ctx context.Context, store Parts, rule Rule) (*survey, error) {
	s := &survey{
		store:     store,
		rule:      rule,
		changed:   map[string]time.Time{},
		wanted:    map[string]bool{},
		busy:      map[string]bool{},
		described: map[string]*artifacts.Manifest{},
	}
	if err := s.listItems(ctx); err != nil {
		return nil, err
	}
	s.wantRecent()
	// Whoever names an artifact holds it until the name is written. With the holds read before
	// the names, at least one of the two is seen.
	if err := s.wantBusy(ctx); err != nil {
		return nil, err
	}
	named, err := store.Names.Protected(ctx)
	if err != nil {
		return nil, err
	}
	s.want(named...)
	if err := s.wantRuns(ctx, named); err != nil {
		return nil, err
	}
	if err := s.readManifests(ctx); err != nil {
		return nil, err
	}
	s.wantBeyondDamage()
	s.wantLineage()
	return s, nil
}

func (s *survey) listItems(ctx context.Context) error {
	for _, folder := range collectedFolders {
		listed, err := s.store.Objects.ListOwn(ctx, folder)
		if err != nil {
			return err
		}
		for _, object := range listed {
			owner := layout.OwnerOf(object.Key)
			s.items = append(s.items, item{Object: object, folder: folder, owner: owner})
			if object.Modified.After(s.changed[owner]) {
				s.changed[owner] = object.Modified
			}
		}
	}
	return nil
}

// readManifests fills described. A damaged manifest is there as that of an absent artifact.
func (s *survey) readManifests(ctx context.Context) error {
	listed := map[string]bool{}
	for _, item := range s.items {
		if item.describesArtifact() {
			listed[item.owner] = true
		}
	}
	addresses := slices.Collect(maps.Keys(listed))
	manifests := make([]*artifacts.Manifest, len(addresses))
	err := parallel.Waiting(ctx, len(addresses), func(i int) error {
		m, err := s.store.Artifacts.Describe(ctx, addresses[i])
		if objects.IsLost(err) {
			manifests[i] = &artifacts.Manifest{Absent: true}
			return nil
		}
		manifests[i] = m
		return err
	})
	if err != nil {
		return err
	}
	for i, address := range addresses {
		s.described[address] = manifests[i]
	}
	return nil
}

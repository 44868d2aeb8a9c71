package gc

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
)

// The kinds of garbage.
const (
	oldRun             = "run"
	oldPlan            = "plan"
	oldSearch          = "search"
	oldArtifact        = "artifact"
	unfinishedTraining = "unfinished training"
	oldInput           = "input"
	leftover           = "leftover" // A crash or a lost race left it.

	notGarbage = ""
)

// deletingOrder puts each kind before those that it refers to.
var deletingOrder = []string{oldRun, oldPlan, oldSearch, oldArtifact, unfinishedTraining, oldInput, leftover}

// Garbage is a group of objects that can go together.
type Garbage struct {
	Kind  string `json:"kind"`
	ID    string `json:"id"`
	Bytes int64  `json:"bytes"`

	keys    []string
	uploads []bucket.Upload
}

// Short returns the ID as people see it: all of a run's, and the start of a digest.
func (g Garbage) Short() string {
	if g.Kind == oldRun {
		return g.ID
	}
	return g.ID[:min(12, len(g.ID))]
}

// settling is the age under which a file that nothing refers to may belong to a write in progress.
const settling = time.Hour

func isSettled(lastChange time.Time) bool { return time.Since(lastChange) > settling }

// groups has the garbage of each kind and owner.
type groups map[groupID]*Garbage

type groupID struct{ kind, owner string }

func (g groups) of(kind, owner string) *Garbage {
	id := groupID{kind: kind, owner: owner}
	if g[id] == nil {
		g[id] = &Garbage{Kind: kind, ID: owner}
	}
	return g[id]
}

// garbage groups what is not wanted, in an order in which a gc that is cut short does no harm.
func (s *survey) garbage(ctx context.Context) []Garbage {
	found := groups{}
	s.addItems(found)
	s.addUploads(ctx, found)
	all := []Garbage{}
	for _, group := range found {
		all = append(all, *group)
	}
	s.sortForDeleting(all)
	return all
}

func (s *survey) addItems(found groups) {
	for _, item := range s.items {
		kind := s.kindOf(item)
		if kind == notGarbage {
			continue
		}
		group := found.of(kind, item.owner)
		group.Bytes += item.Size
		if item.isManifest() {
			// The manifest goes first, so that no one sees an artifact without its files.
			group.keys = slices.Insert(group.keys, 0, item.Key)
		} else {
			group.keys = append(group.keys, item.Key)
		}
	}
}

func (s *survey) addUploads(ctx context.Context, found groups) {
	if s.store.Uploads == nil {
		return
	}
	uploads, err := s.store.Uploads.ListUploads(ctx)
	if err != nil {
		// Not every server lists them, and not every user may ask.
		s.store.Objects.Warn("unfinished uploads are left as they are: " + err.Error())
		return
	}
	for _, upload := range uploads {
		owner := layout.OwnerOf(upload.Key)
		isAbandoned := !s.busy[owner] && isSettled(upload.Modified)
		if owner != "" && isAbandoned {
			group := found.of(leftover, owner)
			group.Bytes += upload.Size
			group.uploads = append(group.uploads, upload)
		}
	}
}

// passingFolders have the objects that their writer deletes itself, unless it crashes.
var passingFolders = []string{layout.Leases, layout.Holds, layout.Pending}

// kindOf returns the kind of garbage that an object is.
func (s *survey) kindOf(item item) string {
	switch {
	case s.busy[item.owner]:
		return notGarbage
	case slices.Contains(passingFolders, item.folder):
		return leftoverIfSettled(item.Modified)
	case !s.wanted[item.owner]:
		return s.kindOfUnwanted(item)
	case s.isOfLosingAttempt(item):
		return leftoverIfSettled(s.changed[item.owner])
	}
	return notGarbage
}

func (s *survey) kindOfUnwanted(item item) string {
	isDescribed := s.described[item.owner] != nil
	switch item.folder {
	case layout.Artifacts:
		if !isDescribed {
			return leftoverIfSettled(s.changed[item.owner])
		}
		return oldArtifact
	case layout.Checkpoints, layout.Kept:
		if !isDescribed {
			return unfinishedTraining
		}
		return oldArtifact
	case layout.Inputs:
		return oldInput
	case layout.Plans:
		return oldPlan
	case layout.Searches:
		return oldSearch
	}
	return oldRun
}

func leftoverIfSettled(lastChange time.Time) string {
	if isSettled(lastChange) {
		return leftover
	}
	return notGarbage
}

// isOfLosingAttempt reports whether a file is of another attempt than its artifact's manifest names.
func (s *survey) isOfLosingAttempt(item item) bool {
	if item.folder != layout.Artifacts || item.describesArtifact() {
		return false
	}
	m := s.described[item.owner]
	if m == nil || m.Absent {
		return false
	}
	winner := layout.AttemptFolder(m.Address, m.Attempt)
	return !strings.HasPrefix(item.Key, winner+"/")
}

// sortForDeleting sorts by kind, and puts an artifact before those that it came from. So an
// artifact that is still there always has its lineage.
func (s *survey) sortForDeleting(all []Garbage) {
	depths := map[string]int{}
	slices.SortFunc(all, func(a, b Garbage) int {
		byKind := slices.Index(deletingOrder, a.Kind) - slices.Index(deletingOrder, b.Kind)
		deeperFirst := s.depthOf(b.ID, depths) - s.depthOf(a.ID, depths)
		return cmp.Or(byKind, deeperFirst, cmp.Compare(a.ID, b.ID))
	})
}

// depthOf returns the length of the longest chain of artifacts that ends at an address.
// It remembers its answers in known.
func (s *survey) depthOf(address string, known map[string]int) int {
	if depth, ok := known[address]; ok {
		return depth
	}
	if s.described[address] == nil {
		return 0
	}
	known[address] = 1 // It is set first, so that even a damaged store with a cycle gives an answer.
	for _, input := range s.inputsOf(address) {
		known[address] = max(known[address], 1+s.depthOf(input, known))
	}
	return known[address]
}

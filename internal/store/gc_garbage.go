package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ldfpg/ldfpg/internal/parallel"
)

// settling is the age under which a file that nothing refers to may belong to a write in progress.
const settling = time.Hour

func settled(last time.Time) bool { return time.Since(last) > settling }

// garbage groups the objects that are not wanted, in an order in which a gc that is cut short does no harm.
func (v *survey) garbage(ctx context.Context) ([]Garbage, error) {
	type identity struct{ kind, id string }
	groups := map[identity]*Garbage{}
	group := func(kind, id string) *Garbage {
		if groups[identity{kind, id}] == nil {
			groups[identity{kind, id}] = &Garbage{Kind: kind, ID: id}
		}
		return groups[identity{kind, id}]
	}
	for _, o := range v.objects {
		folder, owner := ownerOf(o.Key)
		kind := v.kindOf(o, folder, owner, v.described[owner])
		if kind == "" {
			continue
		}
		g := group(kind, owner)
		g.Bytes += o.Size
		if o.Key == manifestKey(owner) { // it goes first, so that no one sees an artifact without its files
			g.keys = slices.Insert(g.keys, 0, o.Key)
		} else {
			g.keys = append(g.keys, o.Key)
		}
	}
	uploads, err := v.abandonedUploads(ctx)
	if err != nil { // not every server lists them, nor every key may ask
		v.warn("unfinished uploads are left as they are: " + err.Error())
	}
	for _, u := range uploads {
		if _, owner := ownerOf(u.Key); owner != "" && !v.busy[owner] && settled(u.Modified) {
			g := group(leftover, owner)
			g.Bytes += u.Size
			g.uploads = append(g.uploads, u)
		}
	}
	all := []Garbage{}
	for _, g := range groups {
		all = append(all, *g)
	}
	sortForDeleting(all, v.described)
	return all, nil
}

// describeAll reads the manifest of each address that has one. A damaged one is present, and empty.
func (v *survey) describeAll(ctx context.Context) (map[string]*Manifest, error) {
	listed := map[string]bool{}
	for _, o := range v.objects {
		if _, address := ownerOf(o.Key); o.Key == manifestKey(address) || o.Key == lineageKey(address) {
			listed[address] = true
		}
	}
	addresses := slices.Collect(maps.Keys(listed))
	manifests := make([]*Manifest, len(addresses))
	err := parallel.Waiting(ctx, len(addresses), func(i int) (err error) {
		manifests[i], err = v.describe(ctx, addresses[i])
		if missing(err) || errors.Is(err, ErrDamaged) {
			manifests[i] = &Manifest{Absent: true}
			return nil
		}
		return err
	})
	described := map[string]*Manifest{}
	for i, address := range addresses {
		described[address] = manifests[i]
	}
	return described, err
}

// kindOf returns the kind of garbage that an object is, or nothing if it stays. m is its artifact's, or nil.
func (v *survey) kindOf(o Object, folder, owner string, m *Manifest) string {
	switch {
	case v.busy[owner]:
		return ""
	case folder == leaseFolder || folder == holdFolder || folder == pendingFolder:
		return onlyIf(settled(o.Modified), leftover)
	case v.wanted[owner]:
		return onlyIf(folder == artifactFolder && ofAnotherAttempt(o, m) && settled(v.changed[owner]), leftover)
	}
	switch folder {
	case artifactFolder:
		if m == nil {
			return onlyIf(settled(v.changed[owner]), leftover)
		}
		return oldArtifact
	case checkpointFolder, keptFolder:
		if m == nil {
			return unfinishedTraining
		}
		return oldArtifact
	case inputFolder:
		return oldInput
	case planFolder:
		return oldPlan
	case searchFolder:
		return oldSearch
	}
	return oldRun
}

func onlyIf(condition bool, kind string) string {
	if condition {
		return kind
	}
	return ""
}

// ofAnotherAttempt reports whether a file is of an attempt that lost to the one that the manifest names.
func ofAnotherAttempt(o Object, m *Manifest) bool {
	if m == nil || m.Absent || o.Key == manifestKey(m.Address) || o.Key == lineageKey(m.Address) {
		return false
	}
	return !strings.HasPrefix(o.Key, m.folder()+"/")
}

// sortForDeleting puts an artifact before those that it came from, so that one that is still there has its lineage.
func sortForDeleting(all []Garbage, described map[string]*Manifest) {
	depths := map[string]int{}
	var depth func(address string) int
	depth = func(address string) int {
		if _, known := depths[address]; !known && described[address] != nil {
			depths[address] = 1
			for _, input := range described[address].Inputs {
				depths[address] = max(depths[address], 1+depth(input))
			}
		}
		return depths[address]
	}
	kinds := []string{oldRun, oldPlan, oldSearch, oldArtifact, unfinishedTraining, oldInput, leftover}
	slices.SortFunc(all, func(a, b Garbage) int {
		byKind := slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind)
		return cmp.Or(byKind, depth(b.ID)-depth(a.ID), cmp.Compare(a.ID, b.ID))
	})
}

package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"
)

// settling is the age under which a file without a manifest may belong to a commit in progress.
const settling = time.Hour

// Leftover is the kind of garbage that a crash or a lost race left behind.
const Leftover = "leftover"

// Garbage is a group of objects that can go together.
type Garbage struct {
	Kind  string `json:"kind"`
	ID    string `json:"id"`
	Bytes int64  `json:"bytes"`
	keys  []string
}

// InUse is what must stay: addresses, with all that they came from, and the digests of plans and of the user's files.
type InUse map[string]bool

// Protect adds what is named or leased, and then the lineage of all.
func (s *Store) Protect(ctx context.Context, used InUse) error {
	names, err := s.Names(ctx)
	if err != nil {
		return err
	}
	for address := range names {
		used[address] = true
	}
	leases, err := readRecords[Lease](ctx, s, leaseFolder)
	for _, l := range leases {
		used[l.Address] = used[l.Address] || time.Now().Before(l.Expires)
	}
	for queue := slices.Collect(maps.Keys(used)); len(queue) > 0 && err == nil; queue = queue[1:] {
		var m Manifest
		if used[queue[0]] {
			err = unlessMissing(s.readRecord(ctx, manifestKey(queue[0]), &m))
		}
		for _, input := range m.Inputs {
			if !used[input] {
				used[input], queue = true, append(queue, input)
			}
		}
	}
	return err
}

// FindGarbage lists what is neither in use nor newer than a time, and changes nothing. Any error in a
// listing ends it, since what it did not see may be in use.
func (s *Store) FindGarbage(ctx context.Context, used InUse, before time.Time) ([]Garbage, error) {
	var objects []Object
	for _, folder := range []string{"artifacts", "checkpoints", "kept", "inputs", leaseFolder, pendingFolder} {
		listed, err := s.List(ctx, folder)
		if err != nil {
			return nil, err
		}
		objects = append(objects, listed...)
	}
	finished := map[string]bool{}
	for _, o := range objects {
		id := strings.Split(o.Key, "/")[1]
		finished[id], used[id] = finished[id] || o.Key == manifestKey(id), used[id] || o.Modified.After(before)
	}
	if err := s.Protect(ctx, used); err != nil {
		return nil, err
	}
	groups, attempts := map[[2]string]*Garbage{}, map[string]string{}
	for _, o := range objects {
		parts := strings.Split(o.Key, "/")
		folder, id, settled := parts[0], parts[1], time.Since(o.Modified) > settling
		kind := ""
		switch {
		case folder == leaseFolder || folder == pendingFolder || folder == "artifacts" && !finished[id]:
			if settled {
				kind = Leftover
			}
		case used[id] && folder == "artifacts" && len(parts) > 3 && settled:
			if attempts[id] == "" {
				var m Manifest
				if err := s.readRecord(ctx, manifestKey(id), &m); err != nil {
					return nil, err
				}
				attempts[id] = m.Attempt
			}
			if parts[2] != attempts[id] {
				kind = Leftover
			}
		case used[id]:
		case folder == "inputs":
			kind = "input"
		case finished[id]:
			kind = "artifact"
		default:
			kind = "unfinished training"
		}
		if kind != "" {
			g := cmp.Or(groups[[2]string{kind, id}], &Garbage{Kind: kind, ID: id})
			g.Bytes, g.keys, groups[[2]string{kind, id}] = g.Bytes+o.Size, append(g.keys, o.Key), g
		}
	}
	garbage := []Garbage{}
	for _, g := range groups {
		garbage = append(garbage, *g)
	}
	slices.SortFunc(garbage, func(a, b Garbage) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID)) })
	return garbage, nil
}

// Collect deletes one group. A manifest goes first, so that no one sees an artifact without its files.
func (s *Store) Collect(ctx context.Context, g Garbage) error {
	keys := g.keys
	if g.Kind == "artifact" {
		keys = append([]string{manifestKey(g.ID)}, slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == manifestKey(g.ID) })...)
	}
	for _, key := range keys {
		if err := s.Delete(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// survey is what a store holds, and what of it is wanted, at one moment.
type survey struct {
	*Store
	GC
	objects []Object
	// changed has the time of the latest object of each address, run, plan and so on.
	changed map[string]time.Time
	// wanted holds addresses, the IDs of runs, and the digests of plans, searches and the user's files.
	wanted map[string]bool
	// busy holds the addresses that someone is writing to.
	busy map[string]bool
	// missing holds the wanted addresses that have no whole artifact.
	missing []string
	// described has the manifest of each address that has one.
	described map[string]*Manifest
}

var collectedFolders = []string{
	runFolder, failureFolder, progressFolder, pulseFolder, logFolder, planFolder, searchFolder,
	artifactFolder, checkpointFolder, keptFolder, inputFolder, leaseFolder, holdFolder, pendingFolder,
}

// survey lists the objects first, so that whatever is written while it reads what is wanted is not among them.
func (s *Store) survey(ctx context.Context, gc GC) (*survey, error) {
	v := &survey{Store: s, GC: gc, changed: map[string]time.Time{}, wanted: map[string]bool{}, busy: map[string]bool{}}
	for _, folder := range collectedFolders {
		listed, err := s.listOwn(ctx, folder)
		if err != nil {
			return nil, err
		}
		v.objects = append(v.objects, listed...)
	}
	for _, o := range v.objects {
		if _, owner := ownerOf(o.Key); o.Modified.After(v.changed[owner]) {
			v.changed[owner] = o.Modified
		}
	}
	for owner := range v.changed {
		if v.recent(owner) {
			v.wanted[owner] = true
		}
	}
	// A hold ends only once its name is written, so in this order one of the two is seen.
	if err := v.wantBusy(ctx); err != nil {
		return nil, err
	}
	named, err := v.wantNamed(ctx)
	if err != nil {
		return nil, err
	}
	if err := v.wantRuns(ctx, named); err != nil {
		return nil, err
	}
	if v.described, err = v.describeAll(ctx); err != nil {
		return nil, err
	}
	v.wantBeyondDamage()
	v.wantLineage()
	return v, nil
}

func (v *survey) recent(owner string) bool { return v.changed[owner].After(v.Since) }

func (v *survey) want(all ...[]string) {
	for _, owner := range slices.Concat(all...) {
		v.wanted[owner] = true
	}
}

// wantNamed ends the gc if it cannot tell what a name protects.
func (v *survey) wantNamed(ctx context.Context) (addresses map[string]bool, err error) {
	objects, err := v.listOwn(ctx, nameFolder)
	if err != nil {
		return nil, err
	}
	addresses = map[string]bool{}
	for _, o := range objects {
		var n Name
		err := v.readRecord(ctx, o.Key, &n)
		if err == nil {
			addresses[n.Address], v.wanted[n.Address] = true, true
			_, err = v.Lineage(ctx, n.Address)
		}
		if errors.Is(err, ErrDamaged) {
			_, name := ownerOf(o.Key)
			return nil, fmt.Errorf("%w, so gc cannot tell what the name %s protects; "+
				"compute and name that artifact again, or run 'ldfpg artifacts unname %[2]s'", err, name)
		}
		if unlessMissing(err) != nil {
			return nil, err
		}
	}
	return addresses, nil
}

func (v *survey) wantBusy(ctx context.Context) error {
	leases, err := readRecords[Lease](ctx, v.Store, leaseFolder)
	if err != nil {
		return err
	}
	for _, l := range leases {
		if !l.Lapsed() {
			v.busy[l.Address] = true
		}
	}
	holds, err := readRecords[hold](ctx, v.Store, holdFolder)
	if err != nil {
		return err
	}
	for _, h := range holds {
		for _, address := range h.Addresses {
			if time.Now().Before(h.Expires) {
				v.busy[address] = true
			}
		}
	}
	maps.Copy(v.wanted, v.busy)
	return nil
}

// wantRuns keeps all that recent and unfinished runs use. An old run that made a named artifact keeps its records.
func (v *survey) wantRuns(ctx context.Context, named map[string]bool) error {
	runs, err := v.Runs(ctx)
	if err != nil {
		return err
	}
	hasRun := map[string]bool{}
	for i, run := range runs {
		hasRun[run.Plan] = true
		inUse := v.recent(run.ID) || v.recent(run.Plan) || run.Unfinished(runs[:i])
		if !inUse && len(named) == 0 {
			continue
		}
		needs, err := v.needs(ctx, run.Plan, run.ID)
		if err != nil {
			return err
		}
		if inUse {
			v.want(needs.Addresses, needs.Inputs)
			v.missing = append(v.missing, needs.Missing...)
		}
		if inUse || slices.ContainsFunc(needs.Addresses, func(address string) bool { return named[address] }) {
			v.want(needs.Searches, []string{run.ID, run.Plan})
		}
	}
	// A plan is stored before its run, and outlasts a damaged record of it.
	for _, o := range v.objects {
		folder, plan := ownerOf(o.Key)
		if folder != planFolder || hasRun[plan] || !v.recent(plan) {
			continue
		}
		needs, err := v.needs(ctx, plan, "")
		if err != nil {
			return err
		}
		v.want(needs.Addresses, needs.Inputs, needs.Searches)
		v.missing = append(v.missing, needs.Missing...)
	}
	return nil
}

// needs passes over a plan that is lost, since its run cannot go on from it.
func (v *survey) needs(ctx context.Context, plan, run string) (Needs, error) {
	needs, err := v.Needs(ctx, plan, run)
	if errors.Is(err, ErrDamaged) {
		v.warn(err.Error())
		return needs, nil
	}
	return needs, unlessMissing(err)
}

// wantBeyondDamage keeps all that a run may have made from an artifact that has since been damaged or lost.
// The run cannot name those until it has that artifact again, and then they are all cached.
func (v *survey) wantBeyondDamage() {
	children := map[string][]string{}
	for address, m := range v.described {
		for _, input := range m.Inputs {
			children[input] = append(children[input], address)
		}
	}
	neverMade := func(address string) bool { return v.described[address] == nil && children[address] == nil }
	lost := slices.DeleteFunc(v.missing, neverMade)
	if len(lost) == 0 {
		return
	}
	v.wantReachable(lost, func(address string) []string { return children[address] })
	// A checkpoint does not say what it came from.
	for _, o := range v.objects {
		folder, address := ownerOf(o.Key)
		if (folder == checkpointFolder || folder == keptFolder) && v.described[address] == nil {
			v.wanted[address] = true
		}
	}
}

func (v *survey) wantLineage() {
	v.wantReachable(slices.Collect(maps.Keys(v.wanted)), func(address string) []string {
		if m := v.described[address]; m != nil {
			return slices.Collect(maps.Values(m.Inputs))
		}
		return nil
	})
}

// wantReachable wants some addresses, and all to which next leads from them.
func (v *survey) wantReachable(queue []string, next func(address string) []string) {
	seen := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		if address := queue[0]; !seen[address] {
			seen[address] = true
			v.wanted[address] = true
			queue = append(queue, next(address)...)
		}
	}
}

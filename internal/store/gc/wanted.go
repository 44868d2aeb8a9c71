package gc

import (
	"context"
	"maps"
	"slices"

	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/objects"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

func (s *survey) want(owners ...string) {
	for _, owner := range owners {
		s.wanted[owner] = true
	}
}

func (s *survey) isRecent(owner string) bool { return s.changed[owner].After(s.rule.Since) }

func (s *survey) wantRecent() {
	for owner := range s.changed {
		if s.isRecent(owner) {
			s.want(owner)
		}
	}
}

// wantBusy keeps the addresses that are leased or held.
func (s *survey) wantBusy(ctx context.Context) error {
	leased, err := s.store.Leases.Leased(ctx)
	if err != nil {
		return err
	}
	held, err := s.store.Holds.Held(ctx)
	if err != nil {
		return err
	}
	for _, address := range slices.Concat(leased, held) {
		s.busy[address] = true
		s.want(address)
	}
	return nil
}

// wantRuns keeps all that recent and unfinished runs use, and the records of the old runs that
// made a named artifact.
func (s *survey) wantRuns(ctx context.Context, named []string) error {
	runs, err := s.store.Runs.List(ctx)
	if err != nil {
		return err
	}
	hasRun := map[string]bool{}
	for i, run := range runs {
		hasRun[run.Plan] = true
		later := runs[:i]
		isRecent := s.isRecent(run.ID) || s.isRecent(run.Plan)
		if isRecent || run.Unfinished(later) {
			s.want(run.ID)
			err = s.wantPlan(ctx, run.Plan, run.ID)
		} else {
			err = s.wantRecordsIfNamed(ctx, run, named)
		}
		if err != nil {
			return err
		}
	}
	return s.wantPlansWithoutRun(ctx, hasRun)
}

// wantPlansWithoutRun keeps what the recent ones of those use. A plan is stored before its run, and
// also outlasts a damaged record of it.
func (s *survey) wantPlansWithoutRun(ctx context.Context, hasRun map[string]bool) error {
	for _, item := range s.items {
		if item.folder != layout.Plans {
			continue
		}
		plan := item.owner
		if hasRun[plan] || !s.isRecent(plan) {
			continue
		}
		if err := s.wantPlan(ctx, plan, ""); err != nil {
			return err
		}
	}
	return nil
}

// wantPlan keeps a plan and all that it uses.
func (s *survey) wantPlan(ctx context.Context, plan, run string) error {
	needs, err := s.needsOf(ctx, plan, run)
	if err != nil {
		return err
	}
	s.want(plan)
	s.want(needs.Addresses...)
	s.want(needs.Inputs...)
	s.want(needs.Searches...)
	s.missing = append(s.missing, needs.Missing...)
	return nil
}

// wantRecordsIfNamed keeps the records of a run that made a named artifact, but not its artifacts.
func (s *survey) wantRecordsIfNamed(ctx context.Context, run records.Run, named []string) error {
	if len(named) == 0 {
		return nil
	}
	needs, err := s.needsOf(ctx, run.Plan, run.ID)
	if err != nil {
		return err
	}
	isNamed := func(address string) bool { return slices.Contains(named, address) }
	if slices.ContainsFunc(needs.Addresses, isNamed) {
		s.want(run.ID, run.Plan)
		s.want(needs.Searches...)
	}
	return nil
}

// needsOf passes over a plan that is lost, since its run cannot go on from it.
func (s *survey) needsOf(ctx context.Context, plan, run string) (Needs, error) {
	needs, err := s.rule.Needs(ctx, plan, run)
	if objects.IsDamaged(err) {
		s.store.Objects.Warn(err.Error())
	}
	if objects.IsLost(err) {
		return needs, nil
	}
	return needs, err
}

// wantBeyondDamage keeps all that a run may have made from an artifact that has since been damaged
// or lost. The run cannot tell those addresses until it has the artifact again, and then it finds
// their work done.
func (s *survey) wantBeyondDamage() {
	children := map[string][]string{}
	for address, m := range s.described {
		for _, input := range m.Inputs {
			children[input] = append(children[input], address)
		}
	}
	var lost []string
	for _, address := range s.missing {
		wasMade := s.described[address] != nil || len(children[address]) > 0
		if wasMade {
			lost = append(lost, address)
		}
	}
	if len(lost) == 0 {
		return
	}
	s.wantReachable(lost, func(address string) []string { return children[address] })
	// A checkpoint does not say what it came from, so any unfinished training may be such work.
	for _, item := range s.items {
		if item.isCheckpoint() && s.described[item.owner] == nil {
			s.want(item.owner)
		}
	}
}

// wantLineage keeps all that the wanted artifacts came from.
func (s *survey) wantLineage() {
	wanted := slices.Collect(maps.Keys(s.wanted))
	s.wantReachable(wanted, s.inputsOf)
}

func (s *survey) inputsOf(address string) []string {
	m := s.described[address]
	if m == nil {
		return nil
	}
	return slices.Collect(maps.Values(m.Inputs))
}

// wantReachable wants some addresses, and all to which next leads from them.
func (s *survey) wantReachable(queue []string, next func(address string) []string) {
	seen := map[string]bool{}
	for len(queue) > 0 {
		address := queue[0]
		queue = queue[1:]
		if seen[address] {
			continue
		}
		seen[address] = true
		s.want(address)
		queue = append(queue, next(address)...)
	}
}

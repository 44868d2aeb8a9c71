package records_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/internal/storetest"
	"github.com/ldfpg/ldfpg/internal/store/records"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestProgressGoesStale(t *testing.T) {
	s := storetest.InFolder(t)
	synctest.Test(t, func(t *testing.T) {
		for _, name := range []string{"earlier", "later"} {
			OK(t, s.Progress.Save(t.Context(), runID, records.Progress{Key: storetest.At(name), Name: name}))
			time.Sleep(records.StaleAfter * 2 / 3)
		}
		var names []string
		for _, progress := range Must(s.Progress.List(t.Context(), runID))(t) {
			names = append(names, progress.Name)
		}
		storetest.Same(t, "the stages heard from", names, []string{"later"})
	})
}

func TestEachAttemptHasOneLogAndTheyComeInOrder(t *testing.T) {
	ctx := t.Context()
	s := storetest.InFolder(t)
	noon := time.Date(2026, time.May, 1, 12, 0, 0, 0, time.UTC)
	first := records.Log{Format: 1, Key: storetest.At("x"), Started: noon, Text: "begun"}
	second := records.Log{Format: 1, Key: storetest.At("y"), Started: noon.Add(time.Second)}
	OK(t, s.Logs.Save(ctx, runID, second))
	OK(t, s.Logs.Save(ctx, runID, first))
	first.Text = "begun and ended"
	OK(t, s.Logs.Save(ctx, runID, first))
	storetest.Same(t, "the logs", Must(s.Logs.List(ctx, runID))(t), []records.Log{first, second})

	entries := Must(s.Logs.Entries(ctx, runID))(t)
	Equal(t, "the second entry's stage", entries[1].Stage, records.LogStage(second.Key))
	storetest.Same(t, "its log", Must(s.Logs.Read(ctx, entries[1:]))(t), []records.Log{second})
}

func TestTheFirstProposalOfATrialStands(t *testing.T) {
	s := storetest.InFolder(t)
	ask := func(propose func() ([]float64, error)) []float64 {
		return Must(s.Searches.Propose(t.Context(), storetest.At("search"), 0, propose))(t)
	}
	storetest.Same(t, "before any proposal", ask(nil), nil)

	quick := func() ([]float64, error) { return []float64{1}, nil }
	overtaken := func() ([]float64, error) {
		ask(quick)
		return []float64{2}, nil
	}
	storetest.Same(t, "what the slower one gets", ask(overtaken), []float64{1})
	storetest.Same(t, "what is stored", ask(nil), []float64{1})
}

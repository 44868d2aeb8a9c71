package records_test

import (
	"testing"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/bucket/buckettest"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/internal/store/internal/storetest"
	"github.com/ldfpg/ldfpg/internal/store/records"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

const runID = "a-00000000"

func TestADamagedRecordHidesNoOther(t *testing.T) {
	s := storetest.InFolder(t)
	warnings := storetest.Warnings(s)
	OK(t, s.RunWriter.Save(t.Context(), records.Run{ID: runID}))
	for _, name := range []string{".DS_Store", "._a-00000000.json", "notes.json", "b-00000000.json"} {
		buckettest.Put(t, s.Bucket(), "runs/"+name, "")
	}
	runs := Must(s.Runs.List(t.Context()))(t)
	storetest.Same(t, "the runs", runs, []records.Run{{Format: 1, ID: runID}})
	Equal(t, "warnings", len(*warnings), 1)
	Mentions(t, (*warnings)[0], "b-00000000.json", "damaged")
}

func TestARunKeepsPathsThatAreNotUTF8(t *testing.T) {
	const path = "/data/caf\xe9"
	s := storetest.InFolder(t)
	run := records.Run{Format: 1, ID: runID, Home: path, Out: path, Subject: path, Specs: []string{path}}
	OK(t, s.RunWriter.Save(t.Context(), run))
	storetest.Same(t, "the loaded run", Must(s.Runs.Load(t.Context(), runID))(t), run)
	storetest.Same(t, "the listed runs", Must(s.Runs.List(t.Context()))(t), []records.Run{run})
}

func TestARunIsFoundByItsIDItsNameOrTheStartOfItsID(t *testing.T) {
	s := storetest.InFolder(t)
	_, err := s.Runs.Find(t.Context(), "fit")
	Refused(t, err, "has no runs")

	for hour, id := range []string{"fit-11111111", "fit-22222222"} {
		submitted := time.Now().Add(time.Duration(hour) * time.Hour)
		OK(t, s.RunWriter.Save(t.Context(), records.Run{ID: id, Name: "fit", Submitted: submitted}))
	}
	for name, want := range map[string]string{
		"fit":          "fit-22222222",
		"fit-11111111": "fit-11111111",
		"fit-1":        "fit-11111111",
	} {
		Equal(t, "the run "+name, Must(s.Runs.Find(t.Context(), name))(t).ID, want)
	}
	for name, want := range map[string]string{"fit-": "2 runs", "other": "no run", "": "no run"} {
		_, err := s.Runs.Find(t.Context(), name)
		Refused(t, err, want)
	}
}

func TestEndingARunWritesItsStateAndWithdrawsItsPulse(t *testing.T) {
	ctx := t.Context()
	s := storetest.InFolder(t)
	OK(t, s.RunWriter.End(ctx, runID, records.Done))
	buckettest.CheckKeys(t, s.Bucket(), layout.Runs)

	OK(t, s.RunWriter.Save(ctx, records.Run{ID: runID, State: records.Running}))
	OK(t, s.Pulses.Save(ctx, runID))
	Equal(t, "its pulse is recent", time.Since(s.Pulses.Last(ctx, runID)) < time.Minute, true)

	OK(t, s.RunWriter.End(ctx, runID, records.Failed))
	run := Must(s.Runs.Load(ctx, runID))(t)
	Equal(t, "its state", run.State, records.Failed)
	Equal(t, "its end is recent", time.Since(run.Ended) < time.Minute, true)
	Equal(t, "it has no pulse", s.Pulses.Last(ctx, runID).IsZero(), true)
}

func TestRestartingForgetsOneRunsFailuresAndProgress(t *testing.T) {
	const otherRun = "b-00000000"
	ctx := t.Context()
	s := storetest.InFolder(t)
	for _, run := range []string{runID, otherRun} {
		OK(t, s.Failures.Save(ctx, run, records.Failure{Key: storetest.At("x")}))
		OK(t, s.Progress.Save(ctx, run, records.Progress{Key: storetest.At("y")}))
	}
	OK(t, s.RunWriter.Restart(ctx, runID))
	for run, want := range map[string]int{runID: 0, otherRun: 1} {
		failures := Must(s.Failures.List(ctx, run))(t)
		Equal(t, "failures of "+run, len(failures), want)
		progress := Must(s.Progress.List(ctx, run))(t)
		Equal(t, "progress of "+run, len(progress), want)
	}
}

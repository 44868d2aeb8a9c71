package cli

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/userfiles"
)

// mostEarlierRuns bounds the work of recognising a folder's files.
const mostEarlierRuns = 20

// adoptFolder gives a ledger to a folder of results that has none, as after a copy of its visible files.
// That must come before the run, which changes what the store says of the runs before it.
func (e *execution) adoptFolder(ctx context.Context) error {
	isThere := func(name string) bool {
		_, err := os.Lstat(filepath.Join(e.out, name))
		return err == nil
	}
	if userfiles.ReadLedger(e.out).Run != "" || !slices.ContainsFunc(e.outputNames(), isThere) {
		return nil
	}
	runs, _ := e.store.Runs(ctx) // a run that cannot be read only leaves its files unrecognised
	wroteHere := slices.DeleteFunc(slices.Clone(runs), func(r store.Run) bool { return !userfiles.SameFile(r.Out, e.out) })
	sameName := slices.DeleteFunc(runs, func(r store.Run) bool { return r.Name != e.record.Name })
	runs = slices.Concat(wroteHere, sameName)
	for _, run := range runs[:min(len(runs), mostEarlierRuns)] {
		if err := e.outFolder().Adopt(run.ID, e.filesOf(ctx, run)); err != nil {
			return err
		}
	}
	return nil
}

// filesOf returns what an earlier run would have written to the folder, as far as that can be told.
func (e *execution) filesOf(ctx context.Context, run store.Run) []userfiles.File {
	p, err := plan.Load(ctx, e.store, run.Plan)
	if err != nil {
		return nil
	}
	status, err := p.In(e.store).Status(ctx, run.ID, false)
	if err != nil {
		return nil
	}
	files, _ := newRunResult(run, p, status.Results, nil).files(ctx, e.store, e.steps)

	// Each release draws a sweep's page in its own way. It is the run's if it names the run, and was written
	// together with the run's ranking.
	ranking, page := filepath.Join(e.out, rankingFile), filepath.Join(e.out, sweepReportFile)
	digest, _, _ := store.DigestFile(ranking)
	isRanking := func(f userfiles.File) bool { return f.Name == rankingFile && f.SHA256 == digest }
	text, _ := os.ReadFile(page)
	if slices.ContainsFunc(files, isRanking) && bytes.Contains(text, []byte(run.ID)) && writtenTogether(ranking, page) {
		files = append(files, userfiles.Bytes(sweepReportFile, text))
	}
	return files
}

func writtenTogether(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && second.ModTime().Sub(first.ModTime()).Abs() < time.Minute
}

package engine

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/digest"
	"github.com/ldfpg/ldfpg/internal/store/records"
	"github.com/ldfpg/ldfpg/internal/userfiles"
)

// mostEarlierRuns bounds the work of recognising a folder's files.
const mostEarlierRuns = 20

// adoptFolder gives a ledger to a folder of results that has none, as after a copy of its visible files.
// That must come before the run, which changes what the store says of the runs before it.
func (s *submission) adoptFolder(ctx context.Context) error {
	dir := s.options.Out
	isThere := func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	}
	hasLedger := userfiles.ReadLedger(dir).Run != ""
	if hasLedger || !slices.ContainsFunc(s.outputNames(), isThere) {
		return nil
	}
	for _, run := range s.likelyWriters(ctx) {
		if err := s.folder().Adopt(run.ID, s.recognisableFiles(ctx, run)); err != nil {
			return err
		}
	}
	return nil
}

// likelyWriters returns the runs that were sent to the folder, and then those with this run's name.
func (s *submission) likelyWriters(ctx context.Context) []records.Run {
	runs, _ := s.store.Runs.List(ctx) // without them, the folder's files only stay unrecognised
	var sentHere, namesakes []records.Run
	for _, run := range runs {
		if userfiles.SameFile(run.Out, s.options.Out) {
			sentHere = append(sentHere, run)
		} else if run.Name == s.run.Name {
			namesakes = append(namesakes, run)
		}
	}
	likely := slices.Concat(sentHere, namesakes)
	return likely[:min(len(likely), mostEarlierRuns)]
}

// recognisableFiles returns what an earlier run would have written to the folder, as far as that can be told.
func (s *submission) recognisableFiles(ctx context.Context, run records.Run) []userfiles.File {
	status, err := s.storedStatus(ctx, run)
	if err != nil {
		return nil
	}
	files, err := s.filesOf(ctx, status)
	if err != nil {
		return nil
	}

	// Each release draws a sweep's page in its own way, so that file cannot be known by its content. It is the
	// run's if it names the run, and was written together with the run's ranking.
	rankingPath := filepath.Join(s.options.Out, rankingFile)
	pagePath := filepath.Join(s.options.Out, sweepPageFile)
	rankingDigest, _, _ := digest.OfFile(rankingPath) // a missing file matches no digest
	hasItsRanking := slices.ContainsFunc(files, func(file userfiles.File) bool {
		return file.Name == rankingFile && file.SHA256 == rankingDigest
	})
	page, _ := os.ReadFile(pagePath) // and a missing page names no run
	isItsPage := bytes.Contains(page, []byte(run.ID)) && writtenTogether(rankingPath, pagePath)
	if hasItsRanking && isItsPage {
		files = append(files, userfiles.Bytes(sweepPageFile, page))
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

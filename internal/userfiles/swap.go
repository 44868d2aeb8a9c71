package userfiles

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// swap exchanges a folder's files for staged ones, and can undo what it has done so far.
// It needs no space but the ledger's. Undoing ignores errors, as the first is the one to report.
type swap struct {
	folder  Folder
	change  *change
	staging staging
	undo    []func()
}

// perform moves all the old files out before any new one comes in, so that not even a crash leaves
// a mix of two runs.
func (s *swap) perform() error {
	if err := s.writeInterimLedger(); err != nil {
		return err
	}
	if err := s.moveOut(); err != nil {
		return err
	}
	if err := s.moveIn(); err != nil {
		return err
	}
	top := filepath.Clean(s.folder.Dir)
	for _, name := range s.change.stale {
		removeEmpty(filepath.Dir(s.folder.path(name)), top)
	}
	if s.change.ledger != nil {
		_ = s.change.ledger.write(s.folder.Dir) // The interim ledger lists these files too.
	}
	return nil
}

func (s *swap) rollBack() {
	for _, undo := range slices.Backward(s.undo) {
		undo()
	}
}

// writeInterimLedger lists both the old files and the new, so that after a crash either are known
// as the program's.
func (s *swap) writeInterimLedger() error {
	if s.change.ledger == nil {
		return nil
	}
	before := ReadLedger(s.folder.Dir)
	interim := *s.change.ledger
	interim.Earlier = s.change.earlier
	if err := interim.write(s.folder.Dir); err != nil {
		return err
	}
	s.undo = append(s.undo, func() { s.restoreLedger(before) })
	return nil
}

func (s *swap) restoreLedger(before Ledger) {
	if before.Run == "" { // The folder had none.
		os.Remove(s.folder.path(LedgerFile))
		return
	}
	_ = before.write(s.folder.Dir)
}

func (s *swap) moveOut() error {
	for i, name := range s.change.leaving() {
		err := s.move(s.folder.path(name), s.staging.outgoing(i))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (s *swap) moveIn() error {
	for i, file := range s.change.files {
		path := s.folder.path(file.Name)
		if err := s.makeDir(filepath.Dir(path)); err != nil {
			return err
		}
		if err := s.move(s.staging.incoming(i), path); err != nil {
			return err
		}
	}
	return nil
}

func (s *swap) makeDir(dir string) error {
	existing := nearestExisting(dir)
	s.undo = append(s.undo, func() { removeEmpty(dir, existing) })
	return os.MkdirAll(dir, 0o777)
}

func (s *swap) move(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	s.undo = append(s.undo, func() { _ = os.Rename(to, from) })
	return nil
}

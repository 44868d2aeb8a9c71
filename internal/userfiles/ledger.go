package userfiles

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// LedgerFile lists the files that a run wrote to a folder.
const LedgerFile = ".ldfpg-files.json"

const ledgerFormat = 1

// Ledger is what that file holds.
type Ledger struct {
	Format int    `json:"format"`
	Run    string `json:"run"`
	// Files has the digest of each file, by name.
	Files map[string]string `json:"files"`
	// Earlier has those of the run before, while they are being replaced.
	Earlier map[string]string `json:"earlier,omitempty"`
}

// ReadLedger returns a folder's ledger. It is empty if there is none that can be read.
func ReadLedger(dir string) Ledger {
	text, err := os.ReadFile(filepath.Join(dir, LedgerFile))
	if err != nil {
		return Ledger{}
	}
	var ledger Ledger
	if err := json.Unmarshal(text, &ledger); err != nil {
		return Ledger{}
	}
	return ledger
}

func (l Ledger) write(dir string) error {
	text, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	text = append(text, '\n')
	return renameio.WriteFile(filepath.Join(dir, LedgerFile), text, 0o666, renameio.WithTempDir(dir))
}

// lists reports whether a file with some digest is one that the program wrote, and no one changed.
func (l Ledger) lists(name, sum string) bool {
	if sum == "" {
		return false
	}
	return l.Files[name] == sum || l.Earlier[name] == sum
}

// Own returns the digests of the program's files in the folder, by name.
func (f Folder) Own() map[string]string {
	ledger := ReadLedger(f.Dir)
	listed := map[string]string{}
	maps.Copy(listed, ledger.Earlier)
	maps.Copy(listed, ledger.Files)
	own := map[string]string{}
	for name := range listed {
		if !fs.ValidPath(name) {
			continue // Someone has edited the ledger, and the name may lead out of the folder.
		}
		sum := f.digestOf(name)
		if ledger.lists(name, sum) {
			own[name] = sum
		}
	}
	return own
}

// Adopt enters those of a run's files into the ledger that the folder holds unchanged.
func (f Folder) Adopt(run string, files []File) error {
	held := map[string]string{}
	for _, file := range files {
		if f.holds(file) {
			held[file.Name] = file.SHA256
		}
	}
	if len(held) == 0 {
		return nil
	}
	before := ReadLedger(f.Dir)
	maps.Copy(held, before.Files)
	adopted := Ledger{Format: ledgerFormat, Run: cmp.Or(before.Run, run), Files: held}
	if err := adopted.write(f.Dir); err != nil {
		return f.unwritable(err)
	}
	return nil
}

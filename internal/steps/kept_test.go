package steps

import (
	"os"
	"path/filepath"
	"strings"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/model"
)

// keptFiles lists, by label, the golden stages' files that would turn a rounding error into a large one further
// on. The later stages are given the recorded files instead, and so start from the same on every CPU.
var keptFiles = map[string][]string{
	// In these two, an eigenvector can come out with either sign.
	"pool":   {model.WeightsFile, model.LatentsArray},
	"states": {model.WeightsFile},
	// In this one, an angle can fall into either of two bins.
	"sample": {ensembleFile, model.LatentsArray},
}

func keptFolder(label string) string { return filepath.Join("testdata", "kept", label) }

// restoreKept puts the recorded files of a stage in the place of those just computed.
func (w *worker) restoreKept(label string) {
	w.copyKept(label, keptFolder(label), w.artifact(label).Dir)
}

// saveKept records the files of a stage that has a new key.
func (w *worker) saveKept(label string) {
	OK(w.t, os.RemoveAll(keptFolder(label)))
	w.copyKept(label, w.artifact(label).Dir, keptFolder(label))
}

func (w *worker) copyKept(label, from, to string) {
	for _, kept := range keptFiles[label] {
		for name, content := range files(w.t, from) {
			if strings.HasPrefix(name, kept) {
				Write(w.t, to, name, content)
			}
		}
	}
}

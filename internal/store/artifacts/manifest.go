package artifacts

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/digest"
	"github.com/ldfpg/ldfpg/internal/store/internal/layout"
	"github.com/ldfpg/ldfpg/step"
)

// Manifest describes an artifact. An artifact exists once its manifest does.
type Manifest struct {
	Format int `json:"format"`
	// Address is where the artifact lives: the hash of Key and of its inputs' contents.
	Address string `json:"address"`
	Key     string `json:"key"`
	// Attempt is the folder, under the address, that holds the files.
	Attempt string          `json:"attempt"`
	Step    string          `json:"step"`
	Version int             `json:"step_version"`
	Params  json.RawMessage `json:"params"`
	// Inputs has the address of each input.
	Inputs map[string]string `json:"inputs,omitempty"`
	// Sources are the user's files that the stage read.
	Sources  []step.File        `json:"sources,omitempty"`
	Files    []File             `json:"files"`
	Metrics  map[string]float64 `json:"metrics,omitempty"`
	Device   string             `json:"device"`
	Finished time.Time          `json:"finished"`
	Seconds  float64            `json:"seconds"`
	Program  string             `json:"program"`
	// Share is how much of its training a look did. It is 0 for any other artifact.
	Share float64 `json:"share,omitempty"`
	// Absent says that the store has only this record of how the artifact was made, and no files.
	Absent bool `json:"absent,omitempty"`
}

// File is one file of an artifact.
type File struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Has reports whether the artifact has a file.
func (m *Manifest) Has(name string) bool {
	return slices.ContainsFunc(m.Files, func(file File) bool { return file.Name == name })
}

// Size returns the bytes of all its files.
func (m *Manifest) Size() int64 { return totalSize(m.Files) }

func totalSize(files []File) int64 {
	var size int64
	for _, file := range files {
		size += file.Size
	}
	return size
}

// Content returns a digest of the artifact's files.
func (m *Manifest) Content() string {
	var list []byte
	for _, file := range m.Files {
		list = fmt.Appendf(list, "%q %s\n", file.Name, file.SHA256)
	}
	return digest.Of(list)
}

// Address returns where a stage's artifact and checkpoints live. A GPU does not repeat itself to the
// bit, so equal keys are not enough: a decoder must never meet another encoder than its own.
func Address(key string, inputs map[string]*Manifest) string {
	contents := map[string]string{"": key}
	for name, input := range inputs {
		contents[name] = input.Content()
	}
	// Package fmt prints a map in the order of its keys, so the text is always the same.
	return digest.Of(fmt.Appendf(nil, "%q", contents))
}

func (m *Manifest) folder() string { return layout.AttemptFolder(m.Address, m.Attempt) }

func (m *Manifest) keyOf(file File) string { return m.folder() + "/" + file.Name }

// staysInFolder reports whether all the files that a stored manifest names lie under its address.
func (m *Manifest) staysInFolder() bool {
	escapes := func(file File) bool { return !fs.ValidPath(file.Name) }
	return fs.ValidPath(m.Attempt) && !slices.ContainsFunc(m.Files, escapes)
}

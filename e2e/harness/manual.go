package harness

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// ManualPages returns the paths of the manual's pages. The README is first, since the others go on
// from the files that it makes.
func ManualPages(t testing.TB) []string {
	readme := InRepository(t, "README.md")
	others := Must(filepath.Glob(InRepository(t, "docs/*.md")))(t)
	return append([]string{readme}, others...)
}

// Block is a fenced block of a page.
type Block struct {
	Language string
	Text     string
	// File is set if the block starts with a file's name in a comment. The block is then that file.
	File string
}

// fenced matches a block. Its groups are the language, the text and the file's name within the text.
var fenced = regexp.MustCompile("(?ms)^```(\\w*)\n((?:# (\\S+\\.\\w+)\n)?.*?)^```")

// Blocks returns the fenced blocks of a page.
func Blocks(t testing.TB, page string) []Block {
	text := string(Read(t, page))
	var blocks []Block
	for _, groups := range fenced.FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, Block{Language: groups[1], Text: groups[2], File: groups[3]})
	}
	return blocks
}

// NewReadersDesk returns a desk that has the example under the names that the manual gives to the
// user's files.
func NewReadersDesk(t testing.TB) *Desk {
	d := NewDesk(t)
	topology, trajectory := Example(t)
	links := map[string]string{
		"topology.pdb":      topology,
		"top.pdb":           topology,
		"heavy_chain.pdb":   topology,
		"run1.xtc":          trajectory,
		"energy.py":         InRepository(t, "examples/exec-openmm/energy.py"),
		"ensemble.xtc":      "results/ensemble.xtc",
		"ensemble.pdb":      "results/topology.pdb",
		"model.safetensors": "results/model.safetensors",
	}
	for name, target := range links {
		OK(t, os.Symlink(target, d.Path(name)))
	}
	return d
}

// ReadersFrames gives the files of [NewReadersDesk] to a spec of the manual.
var ReadersFrames = Args{}.Set("frames.topology=topology.pdb", "frames.trajectories=run1.xtc")

// Package example embeds a short simulation of Trp-cage. trpcage/SOURCE.txt gives its origin.
package example

import (
	"embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

//go:embed trpcage
var files embed.FS

// Write puts the example and the note of its origin in a folder, and returns the paths to fit.
func Write(dir string) (topology, trajectory string, err error) {
	entries, err := fs.ReadDir(files, "trpcage")
	if err := errors.Join(err, os.MkdirAll(dir, 0o777)); err != nil {
		return "", "", err
	}
	for _, entry := range entries {
		data, err := files.ReadFile("trpcage/" + entry.Name())
		if err == nil {
			err = renameio.WriteFile(filepath.Join(dir, entry.Name()), data, 0o666, renameio.WithTempDir(dir))
		}
		if err != nil {
			return "", "", err
		}
	}
	return filepath.Join(dir, "topology.pdb"), filepath.Join(dir, "run01.xtc"), nil
}

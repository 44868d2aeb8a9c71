package e2e

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// restored returns a desk with all that a release left in a folder, as testdata/make-stored.sh packed it.
func restored(t *testing.T) *desk {
	d := newDesk(t)
	moved := strings.NewReplacer("/mnt/origin-folder", d.dir, "origin-machine", Must(os.Hostname())(t))
	unpacked := Must(zstd.NewReader(bytes.NewReader(Read(t, "testdata/stored-1.tar.zst"))))(t)
	defer unpacked.Close()
	for files := tar.NewReader(unpacked); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		OK(t, err)
		if header.Typeflag == tar.TypeDir {
			OK(t, os.MkdirAll(d.path(header.Name), header.FileInfo().Mode().Perm()))
			continue
		}
		content := string(Must(io.ReadAll(files))(t))
		isRecord := strings.HasPrefix(header.Name, "./.ldfpg/") && !strings.Contains(header.Name, "/artifacts/")
		namesPaths := isRecord && (filepath.Ext(header.Name) == ".json" || strings.Contains(header.Name, "/leases/"))
		if namesPaths || filepath.Ext(header.Name) == ".yaml" {
			content = moved.Replace(content)
		}
		d.write(header.Name, content)
	}
	topology, trajectory := Example(t)
	d.write("results/example/topology.pdb", string(Read(t, topology)))
	d.write("results/example/run01.xtc", string(Read(t, trajectory)))
	return d
}

// The archive is from commit b39cc33, the first release.
func TestWhatTheFirstReleaseStoredOpensWhole(t *testing.T) {
	demo := with([]string{"demo", "--out", "results", "--residues", "1-6", "--stride", "40", "--samples", "8"}, sets("*.train_steps=10", "*.width=16")...)

	t.Run("its runs, artifacts, name and model", func(t *testing.T) {
		d := restored(t)
		Mentions(t, d.run(0, "artifacts", "verify").stdout.String(), "14 artifacts checked, 0 damaged")
		Equal(t, "states", []string{d.status("results").State, d.status("scan").State, d.status("killed").State}, []string{"done", "done", "interrupted"})
		Equal(t, "the fit's stages", d.status("tuned").Stages, map[string]int{"done": 10})
		Equal(t, "the scan's trials", d.status("best").Trials, map[string]int{"done": 1, "stopped": 2})
		Mentions(t, d.run(0, "artifacts", "show", "my-model").stdout.String(), "state-denoiser", "run01.xtc sha256:")
		d.run(0, "sample", "my-model", "-n", "4", "--out", "by-name.xtc")
		d.run(0, "sample", "results/model.safetensors", "-n", "4", "--out", "by-file.xtc")
		Equal(t, "structures", Read(t, d.path("by-name.xtc")), Read(t, d.path("by-file.xtc")))

		model := Read(t, d.path("results/model.safetensors"))
		OK(t, os.Remove(d.path("results/model.safetensors")))
		Mentions(t, d.run(0, "resume", "tuned").stderr.String(), "nothing to compute")
		Equal(t, "the model is written again", slices.Equal(Read(t, d.path("results/model.safetensors")), model), true)

		d.run(0, "artifacts", "gc", "--days", "0", "--yes")
		Equal(t, "the store is marked", exists(d.path(".ldfpg/store/ldfpg-store.json")), true)
		d.run(0, "sample", "my-model", "-n", "4", "--out", "after-gc.xtc")
	})
	t.Run("the same commands train nothing, and may write to their folders", func(t *testing.T) {
		d := restored(t)
		states := d.run(0, with(demo, "--json")...).trials()[0].states()
		Equal(t, "states", []string{states["encoder"], states["decoder"], states["diffusion"]}, []string{"cached", "cached", "cached"})
		d.run(0, "run", "scan.yaml", "--out", "best")
		Equal(t, "the server's file was set aside", d.glob(".ldfpg/server/*damaged*"), nil)
	})
	for _, command := range []string{"resume killed", "run killed.yaml --out later"} {
		t.Run("a killed training goes on: "+command, func(t *testing.T) {
			d := restored(t)
			lease := filepath.Base(d.glob(".ldfpg/store/leases/*")[0])
			last := slices.Max(d.glob(".ldfpg/store/checkpoints/" + strings.TrimSuffix(lease, ".0") + "/*"))
			step := Must(strconv.Atoi(filepath.Base(last)[:12]))(t)
			Mentions(t, d.run(0, strings.Fields(command)...).stderr.String(), "encoder    resumed from the checkpoint at step "+strconv.Itoa(step))
			Equal(t, "its report", exists(d.path("later/report.html")), true)
		})
	}
	t.Run("its server's histories", func(t *testing.T) {
		d := restored(t)
		_, listed := d.serve("--temporal-ui").get(workflowsAPI)
		Mentions(t, listed, d.status("tuned").ID, d.status("killed").ID)
	})
}

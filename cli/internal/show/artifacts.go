package show

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
)

// Artifacts lists artifacts.
func (t *Table) Artifacts(all []engine.Artifact) {
	t.Row("address", "step", "size", "finished", "names")
	for _, a := range all {
		t.Row(Short(a.Address), a.Step, size(a.Size()), Time(a.Finished), strings.Join(a.Names, ", "))
	}
}

// Artifact shows one artifact, and its lineage back to the user's files.
func (t *Table) Artifact(a engine.Artifact) {
	t.Row("address", a.Address)
	t.Row("names", strings.Join(a.Names, ", "))
	t.Row("step", fmt.Sprintf("%s, version %d", a.Step, a.Version))
	if a.Share > 0 {
		t.Row("trained", fmt.Sprintf("%.3g%% of its length, as an early look", 100*a.Share))
	}
	t.Row("params", plan.Show(a.Params))
	t.Row("made", fmt.Sprintf("%s on %s in %.1f s, by ldfpg %s", Time(a.Finished), a.Device, a.Seconds, a.Program))
	for _, file := range a.Files {
		t.Row("file", file.Name+", "+size(file.Size))
	}
	t.Row()
	t.Row("lineage", "step", "from")
	for _, ancestor := range slices.Backward(a.Lineage) {
		t.ancestor(ancestor)
	}
}

func (t *Table) ancestor(m *artifacts.Manifest) {
	var from []string
	for _, name := range slices.Sorted(maps.Keys(m.Inputs)) {
		from = append(from, name+" "+Short(m.Inputs[name]))
	}
	if m.Absent {
		from = append(from, "(its files are not in this store)")
	}
	t.Row(Short(m.Address), m.Step, strings.Join(from, ", "))
	for _, file := range m.Sources {
		t.Row("", "", file.Name+" sha256:"+file.SHA256)
	}
}

// Verified shows what a check of artifacts found.
func (t *Table) Verified(verified engine.Verified) {
	for _, fault := range verified.Damaged {
		t.Row(fault)
	}
	t.Linef("%d artifacts checked, %d damaged", verified.Checked, len(verified.Damaged))
}

// Collected shows what a gc has deleted, or would delete.
func (t *Table) Collected(collected engine.Collected) {
	for _, item := range collected.Garbage {
		t.Row(item.Kind, item.Short(), size(item.Bytes))
	}
	for _, run := range collected.Unfinished {
		t.Linef("%s has not ended, and keeps what it needs until 'ldfpg cancel %[1]s'.", run)
	}
	total := fmt.Sprintf("%d items, %s", len(collected.Garbage), size(collected.Bytes))
	if collected.Deleted {
		t.Linef("Deleted %s.", total)
	} else {
		t.Linef("%s, can go. Nothing was deleted; --yes does that.", total)
	}
}

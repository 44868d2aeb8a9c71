package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestEverySpecInTheManualPlans(t *testing.T) {
	d, found := newDesk(t), 0
	topology, trajectory := Example(t)
	OK(t, os.Symlink(topology, d.path("top.pdb")))
	OK(t, os.Symlink(trajectory, d.path("run1.xtc")))
	d.write("energy.py", "")
	for _, page := range Must(filepath.Glob("../docs/*.md"))(t) {
		for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(Read(t, page), -1) {
			d.run(0, "plan", d.write(filepath.Base(page)+".yaml", string(block[1])), "--set", "frames.topology=top.pdb", "--set", "frames.trajectories=run1.xtc")
			found++
		}
	}
	Equal(t, "specs were found", found > 5, true)
}

package pipelines_test

import (
	"io/fs"
	"path"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/spec"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/pipelines"
)

func TestEveryRecipeAndScanLoadsUnderItsOwnName(t *testing.T) {
	for _, pattern := range []string{"*.yaml", "scans/*.yaml"} {
		files := Must(fs.Glob(pipelines.Recipes, pattern))(t)
		Equal(t, "there are files for "+pattern, len(files) > 0, true)
		for _, file := range files {
			name := strings.TrimSuffix(file, ".yaml")
			s := Must(spec.Load(name, pipelines.Recipes))(t)
			OK(t, s.Faults)
			Equal(t, "the name in "+file, s.Name, path.Base(name))
			Equal(t, file+" has a sweep", len(s.Sweep) > 0, strings.HasPrefix(name, "scans/"))
		}
	}
}

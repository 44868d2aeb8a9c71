package step_test

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

func TestMetricsAreWrittenInOrderIntoTheArtifact(t *testing.T) {
	job := &step.Job{Out: t.TempDir()}
	testkit.OK(t, job.SetMetrics(map[string]float64{"old": 1}))
	testkit.OK(t, job.SetMetrics(map[string]float64{"radius": 7.5, "count": 3}))
	got := testkit.Read(t, job.Out, "metrics.json")
	equal(t, "the file", string(got), "{\n  \"count\": 3,\n  \"radius\": 7.5\n}\n")
}

func TestAMetricThatIsNotFiniteIsAPermanentError(t *testing.T) {
	for _, value := range []float64{math.NaN(), math.Inf(1)} {
		job := &step.Job{Out: t.TempDir()}
		err := job.SetMetrics(map[string]float64{"loss": value})
		equal(t, "marks", marksOf(err), marks{Permanent: true})
		equal(t, "files written", len(testkit.Must(os.ReadDir(job.Out))(t)), 0)
	}
}

func TestAFileThatCannotBeWrittenIsWorthARetry(t *testing.T) {
	job := &step.Job{Out: filepath.Join(t.TempDir(), "gone")}
	err := job.WriteJSON("list.json", []int{1})
	equal(t, "the folder is missing", errors.Is(err, fs.ErrNotExist), true)
	equal(t, "marks", marksOf(err), marks{})
}

func TestPathsLieInTheirFolders(t *testing.T) {
	job := &step.Job{Out: "/out", Work: "/work"}
	equal(t, "a job's file", job.Path("plots/a.svg"), "/out/plots/a.svg")
	equal(t, "an input's file", step.Artifact{Dir: "/in"}.Path("a.pdb"), "/in/a.pdb")
}

func TestInitFromIsTheAddressOfThatInput(t *testing.T) {
	job := &step.Job{Inputs: map[string]step.Artifact{"frames": {Address: "aa"}}}
	equal(t, "without the input", job.InitFrom(), "")
	job.Inputs["init_from"] = step.Artifact{Address: "bb"}
	equal(t, "with it", job.InitFrom(), "bb")
}

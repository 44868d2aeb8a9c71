package execstep

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

// worker stands in for the host of one stage, over all its tries.
type worker struct {
	step.Host
	mu         sync.Mutex
	checkpoint []byte
	saves      int
}

func (*worker) Share() float64 { return 1 }

func (w *worker) LoadCheckpoint(context.Context) ([]byte, error) { return w.checkpoint, nil }

func (w *worker) SaveCheckpoint(_ context.Context, _ int, data []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.checkpoint = data
	w.saves++
	return nil
}

// try is what a try at a stage left.
type try struct {
	*step.Job
	log, warnings bytes.Buffer
	err           error
}

func (w *worker) try(t *testing.T, params map[string]any) *try {
	r := &try{}
	r.Job = &step.Job{Host: w, Out: t.TempDir(), Work: t.TempDir(), Cores: 1, Output: &r.log}
	r.Log = slog.New(slog.NewTextHandler(&r.warnings, nil))
	r.err = Step.Run(t.Context(), r.Job, Must(json.Marshal(params))(t))
	return r
}

func shell(script string) map[string]any {
	return map[string]any{"command": []string{"sh", "-ec", script}}
}

func TestAForgottenFileGetsAHint(t *testing.T) {
	for script, name := range map[string]string{
		"sh run.sh":          "run.sh",
		"cat data/table.csv": "data/table.csv",
		`echo "python: can't open file '$PWD/energy.py': [Errno 2] No such file or directory"; exit 2`: "energy.py",
	} {
		Refused(t, new(worker).try(t, shell(script)).err, "if "+name+" is yours, list it under files")
	}
	for _, script := range []string{"cat /no/such/table.csv", "echo diverged in model.py; exit 1", ": > a.py; echo a.py: x not found; exit 1"} {
		err := new(worker).try(t, shell(script)).err
		Refused(t, err, "exit status")
		Equal(t, script+" gets a hint", strings.Contains(err.Error(), "under files"), false)
	}
}

func TestAFilesNameKeepsItsBytes(t *testing.T) {
	params := shell(`cp "$(printf 'caf\351/\351.txt')" $LDFPG_OUT/copy`)
	params["files"] = []step.File{{Path: Write(t, t.TempDir(), "\xe9.txt", "content"), Name: "caf\xe9/\xe9.txt"}}
	r := new(worker).try(t, params)
	OK(t, r.err)
	Equal(t, "the copy", string(Must(os.ReadFile(r.Path("copy")))(t)), "content")
}

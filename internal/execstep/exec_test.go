package execstep

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

func TestWhatACommandWritesToItsOutFolderIsTheArtifact(t *testing.T) {
	a := new(worker).attempt(t, shell(`
		echo '{"nm": 0.47}' > $LDFPG_OUT/metrics.json
		echo scratch > notes.txt
		echo output
		echo message >&2`))
	OK(t, a.err)
	Equal(t, "files", len(Must(os.ReadDir(a.Out))(t)), 1)
	Equal(t, "metrics", string(Read(t, a.Path(step.MetricsFile))), "{\"nm\": 0.47}\n")
	Equal(t, "the log", a.log.String(), "output\nmessage\n")
}

func TestArgumentsPassThroughNoShell(t *testing.T) {
	command := []string{"printf", "[%s]", "$HOME", "a b", "*"}
	a := new(worker).attempt(t, map[string]any{"command": command})
	OK(t, a.err)
	Equal(t, "the log", a.log.String(), "[$HOME][a b][*]")
}

func TestACommandGetsItsInputsParametersAndLimitsAsVariables(t *testing.T) {
	t.Setenv("LDFPG_PARAM_STALE", "of an outer command")
	a := new(worker).prepare(t)
	a.Inputs = map[string]step.Artifact{"held-out": {Dir: "/inputs/0"}}
	a.run(t.Context(), t, map[string]any{
		"command": []string{"env"},
		"params": json.RawMessage(`{
			"version": "1.10", "pH": 7.4, "seed": 12345678901234567, "dry.run": true, "none": null,
			"sites": ["a", 2], "box": {"x": 1}}`),
	})
	OK(t, a.err)
	got := map[string]string{}
	for line := range strings.SplitSeq(a.log.String(), "\n") {
		name, value, _ := strings.Cut(line, "=")
		if strings.HasPrefix(name, "LDFPG_") {
			got[name] = value
		}
	}
	Equal(t, "variables", got, map[string]string{
		"LDFPG_OUT":           a.Out,
		"LDFPG_CHECKPOINT":    filepath.Join(a.Work, "checkpoint"),
		"LDFPG_CORES":         "3",
		"LDFPG_SHARE":         "0.25",
		"LDFPG_IN_HELD_OUT":   "/inputs/0",
		"LDFPG_PARAM_VERSION": "1.10",
		"LDFPG_PARAM_PH":      "7.4",
		"LDFPG_PARAM_SEED":    "12345678901234567",
		"LDFPG_PARAM_DRY_RUN": "true",
		"LDFPG_PARAM_NONE":    "null",
		"LDFPG_PARAM_SITES":   `["a",2]`,
		"LDFPG_PARAM_BOX":     `{"x":1}`,
	})
}

func TestOpenMPGetsTheJobsCoresUnlessTheUserSaysOtherwise(t *testing.T) {
	threads := func() string { return new(worker).attempt(t, shell("printf $OMP_NUM_THREADS")).log.String() }
	t.Setenv("OMP_NUM_THREADS", "8")
	Equal(t, "the user's", threads(), "8")
	OK(t, os.Unsetenv("OMP_NUM_THREADS"))
	Equal(t, "the job's", threads(), "3")
}

func TestTheWorkingFolderHoldsExecutableCopiesOfTheFiles(t *testing.T) {
	dir := t.TempDir()
	script := Write(t, dir, "script", "#!/bin/sh\necho changed > data/table; find . -type f | sort\n")
	table := step.File{Path: Write(t, dir, "table", "the user's"), Name: "data/table"}
	a := new(worker).attempt(t, map[string]any{
		"command": []string{"./run"},
		"files":   []step.File{{Path: script, Name: "run"}, table, table},
	})
	OK(t, a.err)
	Equal(t, "the folder", a.log.String(), "./data/table\n./run\n")
	Equal(t, "the original", string(Read(t, table.Path)), "the user's")
}

func TestAFilesNameKeepsItsBytes(t *testing.T) {
	params := shell(`cp "$(printf 'caf\351/\351.txt')" $LDFPG_OUT/copy`)
	path := Write(t, t.TempDir(), "\xe9.txt", "content")
	params["files"] = []step.File{{Path: path, Name: "caf\xe9/\xe9.txt"}}
	a := new(worker).attempt(t, params)
	OK(t, a.err)
	Equal(t, "the copy", string(Read(t, a.Path("copy"))), "content")
}

func TestACommandDoesNotStartWithoutItsFiles(t *testing.T) {
	params := shell("echo started")
	params["files"] = []step.File{{Path: filepath.Join(t.TempDir(), "gone.py"), Name: "gone.py"}}
	a := new(worker).attempt(t, params)
	Refused(t, a.err, "gone.py")
	Equal(t, "the log", a.log.String(), "")
}

func TestAFailureGivesItsStatusAndLastLineAndIsWorthARetry(t *testing.T) {
	for script, want := range map[string]string{
		"exit 7":     "sh ended with exit status 7",
		"kill -9 $$": "sh ended with signal: killed",

		"echo first; echo last >&2; echo; exit 1": "sh ended with exit status 1: last",
		// The line is cut to 400 bytes, which falls within the é.
		"printf 'é%0399d' 0; exit 1": "sh ended with exit status 1: " + strings.Repeat("0", 399),
	} {
		err := new(worker).attempt(t, shell(script)).err
		Refused(t, err)
		Equal(t, script, err.Error(), want)
		Equal(t, script+" is permanent", step.IsPermanent(err), false)
	}
}

func TestAMissingProgramIsNotWorthARetry(t *testing.T) {
	for _, program := range []string{"no-such-program", "./run.sh", "python script.py"} {
		err := new(worker).attempt(t, map[string]any{"command": []string{program}}).err
		Refused(t, err, `there is no program "`+program+`"`)
		Equal(t, program+" is permanent", step.IsPermanent(err), true)
	}
}

func TestAForgottenFileGetsAHint(t *testing.T) {
	const asPython = `echo "python: can't open file '$PWD/energy.py': [Errno 2] No such file or directory"; exit 2`
	for script, name := range map[string]string{
		"sh run.sh":          "run.sh",
		"cat data/table.csv": "data/table.csv",
		asPython:             "energy.py",
	} {
		err := new(worker).attempt(t, shell(script)).err
		Refused(t, err, "if "+name+" is yours, list it under files")
	}
}

func TestOtherFailuresGetNoHintAboutFiles(t *testing.T) {
	for _, script := range []string{
		"cat /no/such/table.csv",
		"echo diverged in model.py; exit 1",
		": > a.py; echo a.py: x not found; exit 1",
		"echo libfftw.so: cannot open shared object file; exit 1",
	} {
		err := new(worker).attempt(t, shell(script)).err
		Refused(t, err, "exit status")
		Equal(t, script+" gets a hint", strings.Contains(err.Error(), "under files"), false)
	}
}

func TestFaultyParametersAreRefusedWhilePlanning(t *testing.T) {
	for params, want := range map[string]string{
		`{"command": []}`:   "command is empty",
		`{"command": [""]}`: "command is empty",

		`{"command": ["x"], "files": [{"name": "../a"}]}`: "leads out of the working folder",
		`{"command": ["x"], "files": [{"name": "/a"}]}`:   "leads out of the working folder",

		`{"command": ["x"], "params": {"a-b": 1, "A_B": 2}}`: `the params "A_B" and "a-b" would be the same`,

		`{"command": ["x"], "files": [{"name": "a", "sha256": "1"}, {"name": "a", "sha256": "2"}]}`: "two files",
	} {
		err := Step.Check([]byte(params), nil)
		Refused(t, err, want)
		Equal(t, params+" is bad input", step.IsBadInput(err), true)
	}
}

func TestInputsNeedVariablesOfTheirOwn(t *testing.T) {
	params := []byte(`{"command": ["x"]}`)
	OK(t, Step.Check(params, map[string]*step.Planned{"wild": {}, "wild-type": {}}))
	err := Step.Check(params, map[string]*step.Planned{"wild_type": {}, "wild-type": {}})
	Refused(t, err, `the inputs "wild-type" and "wild_type" would be the same`)
}

package harness

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/testscript"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// RunScript runs testdata/scripts/NAME.txtar in a new folder, which also gets the given files.
//
// Besides the commands of package testscript, a script has these:
//
//	ldfpg ARGS...              run the program, which must succeed
//	exits STATUS PROGRAM...    run a program, which must end with exactly that status
//	refused ldfpg ARGS...      it must end with status 2 and one message, and print no results
//	mentions FILE TEXT...      a file, stdout or stderr must hold each text as it is written
//	matches PATTERN NAME...    the files that match a pattern must have exactly these names
//	remember FOLDER            note the content of every file in a folder
//	unchanged FOLDER           the folder must be as it was noted
//
// $TOPOLOGY and $TRAJECTORY are the embedded example. $LATIN1 is the letter é in Latin-1, which is
// not valid UTF-8.
func RunScript(t *testing.T, name string, files map[string]string) {
	t.Helper()
	topology, trajectory := Example(t)
	variables := append(programEnvironment(),
		SearchFirst(ProgramFolder(t)),
		"TOPOLOGY="+topology,
		"TRAJECTORY="+trajectory,
		"LATIN1=\xe9")
	setup := func(env *testscript.Env) error {
		env.Vars = append(env.Vars, variables...)
		for name, content := range files {
			Write(t, env.WorkDir, name, content)
		}
		return nil
	}
	noted := snapshots{}
	testscript.Run(t, testscript.Params{
		Files:              []string{filepath.Join("testdata", "scripts", name+".txtar")},
		Setup:              setup,
		RequireUniqueNames: true,
		Cmds: map[string]scriptCommand{
			"ldfpg":     newCommand(1, ldfpg),
			"exits":     newCommand(2, exits),
			"refused":   newCommand(2, refused),
			"mentions":  newCommand(2, mentions),
			"matches":   newCommand(2, matches),
			"remember":  newCommand(1, noted.remember),
			"unchanged": newCommand(1, noted.unchanged),
		},
	})
}

type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

// newCommand refuses a use that would check less than it seems to: with "!" or too few arguments.
func newCommand(fewestArgs int, run func(ts *testscript.TestScript, args []string)) scriptCommand {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		if len(args) < fewestArgs {
			ts.Fatalf("this command takes at least %d arguments", fewestArgs)
		}
		run(ts, args)
	}
}

func runWithStatus(ts *testscript.TestScript, want int, command []string) {
	err := ts.Exec(command[0], command[1:]...)
	got := Success
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

func ldfpg(ts *testscript.TestScript, args []string) {
	runWithStatus(ts, Success, Args{"ldfpg"}.With(args...))
}

func exits(ts *testscript.TestScript, args []string) {
	status, err := strconv.Atoi(args[0])
	ts.Check(err)
	runWithStatus(ts, status, args[1:])
}

func refused(ts *testscript.TestScript, command []string) {
	runWithStatus(ts, BadInput, command)
	messages := strings.Count("\n"+ts.ReadFile("stderr"), "\nldfpg: ")
	if messages != 1 {
		ts.Fatalf("%d messages, want 1", messages)
	}
	if ts.ReadFile("stdout") != "" {
		ts.Fatalf("it printed results")
	}
}

func mentions(ts *testscript.TestScript, args []string) {
	file := args[0]
	text := ts.ReadFile(file)
	for _, part := range args[1:] {
		if !strings.Contains(text, part) {
			ts.Fatalf("%q is missing from %s", part, file)
		}
	}
}

func matches(ts *testscript.TestScript, args []string) {
	pattern := args[0]
	paths, err := filepath.Glob(ts.MkAbs(pattern))
	ts.Check(err)
	var names []string
	for _, path := range paths {
		names = append(names, filepath.Base(path))
	}
	ts.Check(compare(pattern, names, args[1:]))
}

// snapshots holds the digests of the files in each folder that a script has noted.
type snapshots map[string]map[string]string

func (s snapshots) remember(ts *testscript.TestScript, folders []string) {
	for _, folder := range folders {
		digests, err := digestsUnder(ts.MkAbs(folder))
		ts.Check(err)
		s[folder] = digests
	}
}

func (s snapshots) unchanged(ts *testscript.TestScript, folders []string) {
	for _, folder := range folders {
		digests, err := digestsUnder(ts.MkAbs(folder))
		ts.Check(err)
		ts.Check(compare(folder, digests, s[folder]))
	}
}

func compare[T any](what string, got, want T) error {
	if diff := cmp.Diff(want, got); diff != "" {
		return fmt.Errorf("%s (-want +got):\n%s", what, diff)
	}
	return nil
}

package cli

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/cli/internal/flagrules"
	"github.com/ldfpg/ldfpg/internal/steps"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/digest"
	"github.com/ldfpg/ldfpg/internal/store/records"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

func answer(t *testing.T, args ...string) string {
	t.Helper()
	var out, messages strings.Builder
	if status := Run(t.Context(), args, &out, &messages); status != 0 {
		t.Fatalf("%v: exit status %d\n%s", args, status, &messages)
	}
	return out.String()
}

func newRoot(t *testing.T) *cobra.Command {
	return (&app{steps: Must(step.NewRegistry(steps.All()...))(t)}).rootCommand()
}

// shellWords splits a command line as a shell does, but expands no patterns.
func shellWords(t *testing.T, line string) []string {
	printed := Must(exec.Command("sh", "-fc", `printf '%s\n'`+line).Output())(t)
	return strings.Split(strings.TrimSuffix(string(printed), "\n"), "\n")
}

func TestEveryCommandHasExamplesThatItUnderstands(t *testing.T) {
	invocation := regexp.MustCompile(`[ (]ldfpg( [^>#|)\n]*)`)
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		path := strings.Fields(cmd.CommandPath())[1:]
		help := answer(t, append(path, "--help")...)
		Mentions(t, help, "Examples:\n"+cmd.Example)
		Mentions(t, cmd.Example, cmd.CommandPath())
		for _, found := range invocation.FindAllStringSubmatch(cmd.Example, -1) {
			args := flagrules.SpreadLists(shellWords(t, found[1]), listFlags...)
			shown, rest, err := newRoot(t).Find(args)
			OK(t, err)
			OK(t, shown.ParseFlags(rest))
			OK(t, shown.ValidateArgs(shown.Flags().Args()))
			OK(t, shown.ValidateRequiredFlags())
		}
		completions(t, strings.Join(append(path, ""), " "))
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	t.Chdir(t.TempDir())
	visit(newRoot(t))
}

// completions returns what a shell is offered for the last word of a line.
func completions(t *testing.T, line string) string {
	t.Helper()
	words := strings.Split(line, " ")
	return answer(t, append([]string{cobra.ShellCompNoDescRequestCmd}, words...)...)
}

func TestCompletions(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("LDFPG_STORE", "store")
	s := Must(store.Open("store", store.Options{}))(t)
	id := digest.Of(nil)
	OK(t, s.Plans.Save(t.Context(), id, map[string]any{"steps": []any{map[string]string{"label": "energy"}}}))
	OK(t, s.RunWriter.Save(t.Context(), records.Run{ID: "scan-1234abcd", Name: "scan", Plan: id}))
	Must(s.Artifacts.Commit(t.Context(), artifacts.Manifest{Address: id}, t.TempDir()))(t)
	OK(t, s.Names.Set(t.Context(), "my-model", id, false))
	Write(t, ".", "turn.yaml", "steps: {mine: {uses: exec}}")
	// The last line tells the shell what else to offer.
	const (
		noFiles    = "\n:4\n"
		extensions = "\n:8\n"
		folders    = ":16\n"
		more       = "\n:6\n"
	)
	for line, want := range map[string][]string{
		"fit ":                                 {"pdb\n", "parm7\n", extensions},
		"fit top.pdb a.xtc ":                   {"xtc\n", "gz", extensions},
		"score --top t.pdb --ref a.xtc ":       {"dcd\n", extensions},
		"fit --recipe tu":                      {"tuned\nturn.yaml" + noFiles},
		"run scans/dif":                        {"scans/diffusion" + noFiles},
		"plan ../":                             {"yaml\nyml" + extensions},
		"demo --device c":                      {"cpu\ncuda" + noFiles},
		"demo --out ":                          {folders},
		"demo --set enc":                       {"encoder." + more},
		"demo --set encoder.lat":               {"encoder.latent=" + more},
		"demo --set encoder.rate_schedule=cos": {"encoder.rate_schedule=cosine" + more},
		"run turn.yaml --set mine.comm":        {"mine.command=" + more},
		"status ":                              {"scan-1234abcd" + noFiles},
		"logs scan ":                           {"energy" + noFiles},
		"artifacts show ":                      {"my-model" + noFiles},
		"sample my":                            {"my-model" + noFiles},
		"steps ddpm exe":                       {"exec" + noFiles},
	} {
		Mentions(t, completions(t, line), want...)
	}
}

package cli

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/steps"
	"github.com/ldfpg/ldfpg/internal/store"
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

func TestEveryCommandHasExamplesThatItUnderstands(t *testing.T) {
	invocation := regexp.MustCompile(`[ (]ldfpg( [^>#|)\n]*)`)
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		help := answer(t, append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
		Mentions(t, help, "Examples:\n"+cmd.Example)
		Mentions(t, cmd.Example, cmd.CommandPath())
		for _, found := range invocation.FindAllStringSubmatch(cmd.Example, -1) {
			args := strings.Split(strings.TrimSuffix(string(Must(exec.Command("sh", "-fc", `printf '%s\n'`+found[1]).Output())(t)), "\n"), "\n")
			shown, rest, err := newRoot(t).Find(spreadLists(args))
			OK(t, err)
			OK(t, shown.ParseFlags(rest))
			OK(t, shown.ValidateArgs(shown.Flags().Args()))
			OK(t, shown.ValidateRequiredFlags())
		}
		answer(t, append([]string{cobra.ShellCompRequestCmd}, append(strings.Fields(cmd.CommandPath())[1:], "")...)...)
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	t.Chdir(t.TempDir())
	visit(newRoot(t))
}

func TestCompletions(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("LDFPG_STORE", "store")
	s := Must(store.Open("store", store.Options{}))(t)
	digest := store.Digest(nil)
	OK(t, s.SavePlan(t.Context(), digest, map[string]any{"steps": []any{map[string]string{"label": "energy"}}}))
	OK(t, s.SaveRun(t.Context(), store.Run{ID: "scan-1234abcd", Name: "scan", Plan: digest}))
	Must(s.Commit(t.Context(), store.Manifest{Address: digest}, t.TempDir()))(t)
	OK(t, s.SetName(t.Context(), "my-model", digest, false))
	Write(t, ".", "turn.yaml", "steps: {mine: {uses: exec}}")
	const noFiles, extensions, folders, more = "\n:4\n", "\n:8\n", ":16\n", "\n:6\n"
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
		Mentions(t, answer(t, append([]string{cobra.ShellCompNoDescRequestCmd}, strings.Split(line, " ")...)...), want...)
	}
}

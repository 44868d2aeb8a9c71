// Package cli holds the commands. It is public so that a plugin author's main is one call of [Main].
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ldfpg/ldfpg/internal/execstep"
	"github.com/ldfpg/ldfpg/internal/steps"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workers"
)

// The exit statuses.
const (
	exitFailed      = 1
	exitBadInput    = 2
	exitInterrupted = 130
)

// Main runs the command line with the built-in steps and the given ones, and exits.
func Main(plugins ...*step.Step) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // the heap is mostly large arrays, which cost nothing to scan and much to keep twice
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(Run(ctx, os.Args[1:], os.Stdout, os.Stderr, plugins...))
}

// app is what all commands share. Results go to stdout, and progress and messages to stderr.
type app struct {
	stdout, stderr io.Writer
	steps          step.Registry
	json           bool
	places
}

// Run runs one command line, and returns its exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer, plugins ...*step.Step) int {
	registry, err := step.NewRegistry(slices.Concat(steps.All(plugins...), []*step.Step{execstep.Step}, plugins)...)
	if err == nil {
		err = expandVariables()
	}
	understood := false
	if err == nil {
		a := &app{stdout: stdout, stderr: stderr, steps: registry}
		root := a.rootCommand()
		root.SetArgs(spreadLists(args))
		root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
			err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
			understood = err == nil
			return err
		}
		var cmd *cobra.Command
		if cmd, err = root.ExecuteContextC(ctx); err != nil && !understood {
			err = step.BadInput("%w; see '%s --help'", err, cmd.CommandPath())
		}
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, workers.ErrCancelled):
		fmt.Fprintln(stderr, "ldfpg: cancelled; the same command goes on from what was saved")
		return exitInterrupted
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "ldfpg: interrupted; the same command goes on from what was saved")
		return exitInterrupted
	}
	fmt.Fprintln(stderr, "ldfpg:", err)
	if step.IsBadInput(err) || store.IsRefusal(err) {
		return exitBadInput
	}
	return exitFailed
}

func (a *app) rootCommand() *cobra.Command {
	const installation = "This installation:"
	root := &cobra.Command{
		Use:   "ldfpg",
		Short: "Turn MD of a protein into a generative model, and that into new all-atom conformations",
		Long: "ldfpg turns MD of a protein into a generative model, and that into new all-atom conformations.\n\n" +
			"Exit status: 0 done, 1 a stage failed, 2 bad usage or input, 130 interrupted.",
		Example:      "  ldfpg demo\n  ldfpg fit topology.pdb run*.xtc --out results",
		SilenceUsage: true, SilenceErrors: true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"One protein:", []*cobra.Command{a.fitCommand(), a.demoCommand(), a.sampleCommand(), a.scoreCommand(), a.inspectCommand()}},
		{"Specs and scans:", []*cobra.Command{
			a.runCommand(), a.planCommand(), a.runsCommand(), a.statusCommand(), a.logsCommand(), a.resultsCommand(),
			a.cancelCommand(), a.resumeCommand(), a.stepsCommand(), a.schemaCommand(),
		}},
		{"Stores and teams:", []*cobra.Command{a.serveCommand(), a.artifactsCommand(), a.workerCommand()}},
		{installation, []*cobra.Command{a.doctorCommand(), a.benchCommand(), a.versionCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	a.addCompletion(root)
	addShellCommands(root, installation)
	applyFlagRules(root)
	return root
}

// addShellCommands gives cobra's own commands their examples.
func addShellCommands(root *cobra.Command, group string) {
	root.SetCompletionCommandGroupID(group)
	root.SetHelpCommandGroupID(group)
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for path, example := range map[string]string{
		"help":                  "ldfpg help artifacts gc",
		"completion":            "source <(ldfpg completion bash)",
		"completion bash":       "ldfpg completion bash > ~/.local/share/bash-completion/completions/ldfpg",
		"completion zsh":        `ldfpg completion zsh > "${fpath[1]}/_ldfpg"`,
		"completion fish":       "ldfpg completion fish > ~/.config/fish/completions/ldfpg.fish",
		"completion powershell": "ldfpg completion powershell | Out-String | Invoke-Expression",
	} {
		cmd, _, err := root.Find(strings.Fields(path))
		cobra.CheckErr(err)
		cmd.Example = "  " + example
	}
}

// print shows a result as JSON if that was asked for, and otherwise as text does it.
func (a *app) print(result any, text func(out *table)) error {
	if a.json {
		encoder := json.NewEncoder(a.stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	}
	out := newTable(a.stdout)
	text(out)
	return out.Flush()
}

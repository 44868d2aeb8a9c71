// Package cli holds the commands. It is public so that a plugin author's main is one call of [Main].
//
// A command only reads its flags, asks the engine or the science, and prints the answer.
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

	"github.com/ldfpg/ldfpg/cli/internal/flagrules"
	"github.com/ldfpg/ldfpg/cli/internal/show"
	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/execstep"
	"github.com/ldfpg/ldfpg/internal/steps"
	"github.com/ldfpg/ldfpg/internal/store/bucket"
	"github.com/ldfpg/ldfpg/step"
)

// The exit statuses.
const (
	exitFailed      = 1
	exitBadInput    = 2
	exitInterrupted = 130
)

// listFlags take all the files that follow them.
var listFlags = []string{"--ref", "--gen"}

// Main runs the command line with the built-in steps and the given ones, and exits.
func Main(plugins ...*step.Step) {
	if os.Getenv("GOGC") == "" {
		// The heap is mostly large arrays, which cost nothing to scan and much to keep twice.
		debug.SetGCPercent(50)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal then ends the process at once
	os.Exit(Run(ctx, os.Args[1:], os.Stdout, os.Stderr, plugins...))
}

// app is what all commands share. Results go to stdout, and progress and messages to stderr.
type app struct {
	stdout, stderr io.Writer
	progress       *show.Progress
	// observe prints to progress, unless a command has set another way.
	observe event.Observer
	steps   step.Registry
	json    bool
	places  places
}

// Run runs one command line, and returns its exit status.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer, plugins ...*step.Step) int {
	progress := show.NewProgress(stderr)
	a := &app{stdout: stdout, stderr: stderr, progress: progress, observe: progress.Observe}
	err := a.execute(ctx, args, plugins)
	progress.Finish()
	switch {
	case err == nil:
		return 0
	case errors.Is(err, engine.ErrCancelled):
		fmt.Fprintln(stderr, "ldfpg: cancelled; the same command goes on from what was saved")
		return exitInterrupted
	case ctx.Err() != nil:
		fmt.Fprintln(stderr, "ldfpg: interrupted; the same command goes on from what was saved")
		return exitInterrupted
	}
	show.Lines(stderr, "ldfpg: "+err.Error())
	if step.IsBadInput(err) || bucket.IsRefusal(err) {
		return exitBadInput
	}
	return exitFailed
}

func (a *app) execute(ctx context.Context, args []string, plugins []*step.Step) error {
	builtIn := append(steps.All(plugins...), execstep.Step)
	registry, err := step.NewRegistry(slices.Concat(builtIn, plugins)...)
	if err != nil {
		return err
	}
	a.steps = registry
	if err := flagrules.ExpandVariables(tokenVariable); err != nil {
		return err
	}
	root := a.rootCommand()
	root.SetArgs(flagrules.SpreadLists(args, listFlags...))

	// Cobra does not mark its own errors. Any error before a command has begun is one of usage.
	hasBegun := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		hasBegun = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !hasBegun {
		return step.BadInput("%w; see '%s --help'", err, cmd.CommandPath())
	}
	return err
}

func (a *app) rootCommand() *cobra.Command {
	const summary = "MD of a protein into a generative model, and that into new all-atom conformations"
	root := &cobra.Command{
		Use:   "ldfpg",
		Short: "Turn " + summary,
		Long: "ldfpg turns " + summary + ".\n\n" +
			"Exit status: 0 done, 1 a stage failed, 2 bad usage or input, 130 interrupted.",
		Example:       examples("ldfpg demo", "ldfpg fit topology.pdb run*.xtc --out results"),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print the result as JSON")

	const installation = "This installation:"
	addGroup(root, "One protein:",
		a.fitCommand(), a.demoCommand(), a.sampleCommand(), a.scoreCommand(), a.inspectCommand())
	addGroup(root, "Specs and scans:",
		a.runCommand(), a.planCommand(), a.runsCommand(), a.statusCommand(), a.logsCommand(), a.resultsCommand(),
		a.cancelCommand(), a.resumeCommand(), a.stepsCommand(), a.schemaCommand())
	addGroup(root, "Stores and teams:", a.serveCommand(), a.artifactsCommand(), a.workerCommand())
	addGroup(root, installation, a.doctorCommand(), a.benchCommand(), a.versionCommand())

	a.addCompletion(root)
	addShellCommands(root, installation)
	flagrules.Apply(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// examples indents command lines for a command's help.
func examples(lines ...string) string { return "  " + strings.Join(lines, "\n  ") }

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
		cmd.Example = examples(example)
	}
}

// print shows a command's result as JSON if that was asked for, and otherwise as text lays it out.
func (a *app) print(result any, text func(out *show.Table)) error {
	a.progress.Finish()
	if a.json {
		encoder := json.NewEncoder(a.stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	}
	out := show.NewTable(a.stdout)
	text(out)
	return out.Flush()
}

func (a *app) warn(message string) { a.observe.Warn(message) }

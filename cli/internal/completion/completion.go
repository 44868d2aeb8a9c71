// Package completion gives commands their completion in a shell. It completes each argument by the word that
// stands for it in its command's usage line, and each flag by its name.
package completion

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Rules say how to complete what.
type Rules struct {
	// ByWord has a rule for each word of the usage lines, such as RUN.
	ByWord map[string]cobra.CompletionFunc
	// ByFlag has rules by a flag's name. A flag whose help calls its value a `file` or a `folder` needs none.
	ByFlag map[string]cobra.CompletionFunc
}

var byKindOfValue = map[string]cobra.CompletionFunc{
	"folder": cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	"file":   cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
}

// Apply gives the rules to all commands below the root.
func (r Rules) Apply(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	r.applyBelow(root)
}

func (r Rules) applyBelow(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		cmd.ValidArgsFunction = r.arguments(cmd.Use)
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if complete := r.flag(flag); complete != nil {
				cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag.Name, complete))
			}
		})
		r.applyBelow(cmd)
	}
}

func (r Rules) flag(flag *pflag.Flag) cobra.CompletionFunc {
	if complete := r.ByFlag[flag.Name]; complete != nil {
		return complete
	}
	kind, _ := pflag.UnquoteUsage(flag)
	return byKindOfValue[kind]
}

// arguments reads a usage line such as "fit TOPOLOGY [TRAJECTORY...] --out DIR".
func (r Rules) arguments(usage string) cobra.CompletionFunc {
	usage, _, _ = strings.Cut(usage, " -")
	words := strings.Fields(usage)[1:]
	lastRepeats := strings.HasSuffix(usage, "...]")
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		at := len(args)
		if lastRepeats {
			at = min(at, len(words)-1)
		}
		if at >= len(words) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		complete := r.ByWord[strings.Trim(words[at], "[].")]
		return complete(cmd, args, typed)
	}
}

// Lister returns what may follow some arguments, each with an optional tab and description. A completion has
// nowhere to show an error, so a lister that meets one offers nothing.
type Lister func(ctx context.Context, args []string) []string

// Listed offers what a lister returns.
func Listed(list Lister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return StartingWith(typed, list(cmd.Context(), args)), cobra.ShellCompDirectiveNoFileComp
	}
}

// Words offers some fixed words.
func Words(words ...string) cobra.CompletionFunc {
	return Listed(func(context.Context, []string) []string { return words })
}

// Files has the shell offer the files with some extensions.
func Files(extensions ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
}

// ListedOrFiles offers a list together with the files here that fit. A shell can be given words or be asked for
// files, but not both, so it is asked only when the list has nothing that fits.
func ListedOrFiles(list Lister, extensions ...string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		offers := StartingWith(typed, list(cmd.Context(), args))
		if len(offers) == 0 {
			return extensions, cobra.ShellCompDirectiveFilterFileExt
		}
		for _, extension := range extensions {
			files, _ := filepath.Glob(typed + "*." + extension)
			offers = append(offers, files...)
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

// StartingWith returns the offers that fit what has been typed.
func StartingWith(typed string, offers []string) []string {
	return slices.DeleteFunc(slices.Clone(offers), func(offer string) bool { return !strings.HasPrefix(offer, typed) })
}

// Package flagrules makes the command line read its values as a spec does, and as users type them.
package flagrules

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ldfpg/ldfpg/step"
)

// givenOnce are the flags of which a second looks like a further condition, and so must not replace the first.
// Of any other flag the last counts, so that a script can override its own defaults.
var givenOnce = []string{"variable", "min", "max"}

var (
	integerType = regexp.MustCompile(`^u?int\d*(Slice)?$`)
	decimal     = regexp.MustCompile(`^([+-]?)0*(\d+)$`)
)

// Apply gives the rules to the flags of a command, and of all commands below it.
func Apply(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		kind := flag.Value.Type()
		_, isList := flag.Value.(pflag.SliceValue)
		switch {
		case integerType.MatchString(kind):
			rewriteValues(flag, withoutLeadingZeros)
		case strings.HasPrefix(kind, "string"):
			// Only a path starts with ~/, so no flag needs to say that it is one.
			rewriteValues(flag, expandHome)
		}
		if slices.Contains(givenOnce, flag.Name) && !isList {
			flag.Value = &onceValue{Value: flag.Value}
		}
	})
	for _, sub := range cmd.Commands() {
		Apply(sub)
	}
}

func rewriteValues(flag *pflag.Flag, rewrite func(string) (string, error)) {
	flag.Value = rewrittenValue{flag.Value, rewrite}
	if flag.DefValue == "[]" { // the help hides an empty list only for pflag's own types
		flag.DefValue = ""
	}
}

// rewrittenValue changes a flag's text before it is parsed.
type rewrittenValue struct {
	pflag.Value
	rewrite func(string) (string, error)
}

func (v rewrittenValue) Set(text string) error {
	items := []string{text}
	if strings.HasSuffix(v.Type(), "Slice") {
		items = strings.Split(text, ",")
	}
	for i, item := range items {
		rewritten, err := v.rewrite(item)
		if err != nil {
			return err
		}
		items[i] = rewritten
	}
	return v.Value.Set(strings.Join(items, ","))
}

// onceValue refuses a second value that differs from the first.
type onceValue struct {
	pflag.Value
	given bool
}

func (v *onceValue) Set(text string) error {
	before := v.String()
	if err := v.Value.Set(text); err != nil {
		return err
	}
	if v.given && v.String() != before {
		return fmt.Errorf("it is already given as %q, and takes one value; remove one of the two", before)
	}
	v.given = true
	return nil
}

// withoutLeadingZeros keeps 010 from being read as octal.
func withoutLeadingZeros(text string) (string, error) {
	parts := decimal.FindStringSubmatch(strings.ReplaceAll(text, "_", ""))
	if parts == nil {
		return "", errors.New("write a whole number in decimal digits")
	}
	return parts[1] + parts[2], nil
}

// expandHome replaces a leading ~, which a shell leaves as it is in --out=~/results and within quotes.
func expandHome(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("~ stands for your home folder, and %w; write the path in full", err)
	}
	return filepath.Join(home, path[1:]), nil
}

// ExpandVariables replaces a leading ~ in the program's environment variables, except in those that hold free
// text: the parameters of an exec step, and the variable that is named.
func ExpandVariables(except string) error {
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		freeText := name == except || strings.HasPrefix(name, "LDFPG_PARAM_")
		if !strings.HasPrefix(name, "LDFPG_") || freeText {
			continue
		}
		expanded, err := expandHome(value)
		if err != nil {
			return step.BadInput("$%s: %w", name, err)
		}
		if err := os.Setenv(name, expanded); err != nil {
			return err
		}
	}
	return nil
}

// SpreadLists repeats each of some flags before every file that follows it, as a shell pattern gives several.
func SpreadLists(args []string, flags ...string) []string {
	var spread []string
	listFlag := ""       // the flag whose files these are, if any
	awaitsValue := false // that flag has had no file yet
	for _, arg := range args {
		name, _, hasValue := strings.Cut(arg, "=")
		switch {
		case slices.Contains(flags, name):
			listFlag = name
			awaitsValue = !hasValue
		case strings.HasPrefix(arg, "-"):
			listFlag = ""
		case listFlag != "" && !awaitsValue:
			spread = append(spread, listFlag)
		default:
			awaitsValue = false
		}
		spread = append(spread, arg)
	}
	return spread
}

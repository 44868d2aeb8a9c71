package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// eachFlag visits every flag of every command.
func eachFlag(cmd *cobra.Command, visit func(name string, flag *pflag.Flag)) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { visit(cmd.CommandPath()+" --"+flag.Name, flag) })
	for _, sub := range cmd.Commands() {
		eachFlag(sub, visit)
	}
}

func TestEveryIntegerFlagIsDecimal(t *testing.T) {
	found := 0
	eachFlag(newRoot(t), func(name string, flag *pflag.Flag) {
		if kind := flag.Value.Type(); kind != "int" && kind != "int64" {
			return
		}
		found++
		for text, want := range map[string]string{"010": "10", "08": "8", "-007": "-7", "000": "0", "1_000": "1000"} {
			OK(t, flag.Value.Set(text))
			Equal(t, name, flag.Value.String(), want)
		}
		Refused(t, flag.Value.Set("0x10"), "decimal")
	})
	Equal(t, "there are such flags", found > 10, true)
}

func TestEveryFlagForAPathExpandsATilde(t *testing.T) {
	t.Setenv("HOME", "/home/ana")
	found := 0
	eachFlag(newRoot(t), func(name string, flag *pflag.Flag) {
		kind, _ := pflag.UnquoteUsage(flag)
		isPath := strings.HasPrefix(kind, "file") || kind == "folder" || flag.Name == "recipe"
		if !isPath {
			return
		}
		found++
		paths := map[string]string{"~/md": "/home/ana/md", "~": "/home/ana", "~md": "~md", "a/~/b": "a/~/b"}
		for text, want := range paths {
			OK(t, flag.Value.Set(text))
			values := strings.Split(strings.Trim(flag.Value.String(), "[]"), ",")
			Equal(t, name, values[len(values)-1], want)
		}
	})
	Equal(t, "there are such flags", found > 10, true)

	t.Setenv("HOME", "")
	Refused(t, Must(findCommand(t, "demo"))(t).ParseFlags([]string{"--out=~/results"}), "--out", "in full")
}

func findCommand(t *testing.T, name string) (*cobra.Command, error) {
	cmd, _, err := newRoot(t).Find([]string{name})
	return cmd, err
}

func TestVariablesForPathsExpandATilde(t *testing.T) {
	home := t.TempDir()
	t.Chdir(t.TempDir())
	t.Setenv("HOME", home)
	t.Setenv("LDFPG_HOME", "~/ldfpg")
	t.Setenv("LDFPG_STORE", "~/store")
	t.Setenv(tokenVariable, "~/secret")
	answer(t, "runs")
	Equal(t, "the home", os.Getenv("LDFPG_HOME"), filepath.Join(home, "ldfpg"))
	Equal(t, "the store", os.Getenv("LDFPG_STORE"), filepath.Join(home, "store"))
	Equal(t, "the token", os.Getenv(tokenVariable), "~/secret")
	Equal(t, "files in the working folder", len(Must(os.ReadDir("."))(t)), 0)
}

func TestASecondVariableOrBoundIsRefused(t *testing.T) {
	parse := func(line string) error { return Must(findCommand(t, "sample"))(t).ParseFlags(strings.Fields(line)) }
	Refused(t, parse("--variable a.yaml --min 1 --variable b.yaml"), "--variable", "a.yaml", "b.yaml", "one value")
	Refused(t, parse("--min 1 --min 2"), "--min")
	Refused(t, parse("--max 1 --max 2"), "--max")
	OK(t, parse("--min 1 --min 1.0 --max 2 --out a.xtc --out b.xtc --seed 1 --seed 2"))
}

func TestHelpShowsNoEmptyDefault(t *testing.T) {
	Equal(t, "an empty list is shown", strings.Contains(answer(t, "fit", "--help"), "(default [])"), false)
}

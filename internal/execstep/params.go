package execstep

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/step"
)

type params struct {
	Command           []string       `json:"command" required:"true" doc:"the program and its arguments; no shell unless it names one"`
	Files             []step.File    `json:"files" key:"names" doc:"copied into the working folder, and part of the key"`
	Params            map[string]any `json:"params" doc:"passed as $LDFPG_PARAM_<NAME>"`
	Secrets           []string       `json:"secrets,omitempty" doc:"names of the credentials to pass to it"`
	CheckpointSeconds float64        `json:"checkpoint_seconds" above:"0" key:"-" doc:"longest time before a change in $LDFPG_CHECKPOINT is stored"`
}

func (p params) Check() error {
	if len(p.Command) == 0 || p.Command[0] == "" {
		return errors.New("command is empty; write it as a list, such as [python, script.py]")
	}
	if err := checkFileNames(p.Files); err != nil {
		return err
	}
	if err := checkSecretNames(p.Secrets); err != nil {
		return err
	}
	return checkDistinctVariables("params", maps.Keys(p.Params))
}

func (params) CheckInputs(inputs map[string]*step.Planned) error {
	return checkDistinctVariables("inputs", maps.Keys(inputs))
}

// checkFileNames lets a file be listed twice, as happens when two patterns match it.
func checkFileNames(files []step.File) error {
	digests := map[string]string{}
	for _, f := range files {
		if !filepath.IsLocal(f.Name) {
			return fmt.Errorf("the file name %q leads out of the working folder", f.Name)
		}
		if digest, taken := digests[f.Name]; taken && digest != f.SHA256 {
			return fmt.Errorf("two files would be %s in the working folder; rename one", f.Name)
		}
		digests[f.Name] = f.SHA256
	}
	return nil
}

var validVariable = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func checkSecretNames(names []string) error {
	for i, name := range names {
		if !validVariable.MatchString(name) || len(credentialsIn(name)) > 0 {
			// The entry is not shown, as it may be the secret itself.
			return fmt.Errorf("entry %d of secrets is not a variable's name; "+
				"list only names, as in [HF_TOKEN]", i+1)
		}
	}
	return nil
}

func checkDistinctVariables(what string, names iter.Seq[string]) error {
	bySuffix := map[string]string{}
	for _, name := range slices.Sorted(names) {
		suffix := variableSuffix(name)
		if other, taken := bySuffix[suffix]; taken {
			return fmt.Errorf("the %s %q and %q would be the same environment variable; rename one",
				what, other, name)
		}
		bySuffix[suffix] = name
	}
	return nil
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]`)

// variableSuffix returns how the name of an input or a parameter ends its environment variable.
func variableSuffix(name string) string {
	return notInVariable.ReplaceAllString(strings.ToUpper(name), "_")
}

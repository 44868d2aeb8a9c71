package execstep

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/step"
)

// The variables that lead this program to its store and its Temporal are not a command's business.
var (
	ownSetting    = regexp.MustCompile(`(?i)^(AWS|MINIO|TEMPORAL|LDFPG)_`)
	sharedSetting = regexp.MustCompile(`^AWS_((DEFAULT_)?REGION|ENDPOINT_URL\w*|CA_BUNDLE)$`)
)

// inheritance is what a command gets of the worker's environment.
type inheritance struct {
	passed   []string // as NAME=VALUE
	withheld []string // names only, in order
	masked   []string // text that must not reach a log
}

// variable is one entry of an environment.
type variable struct{ name, value string }

func parseEnvironment(entries []string) []variable {
	variables := make([]variable, len(entries))
	for i, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		variables[i] = variable{name: name, value: value}
	}
	return variables
}

// inherit withholds the variables that hold credentials, but for those that the spec names as
// secrets, and passes all others.
func inherit(entries, secrets []string) (inheritance, error) {
	variables := parseEnvironment(entries)
	if err := checkSecretsAreSet(variables, secrets); err != nil {
		return inheritance{}, err
	}
	credentials := credentialsAmong(variables)
	var in inheritance
	for i, v := range variables {
		switch {
		case slices.Contains(secrets, v.name):
			in.passed = append(in.passed, entries[i])
			in.masked = append(in.masked, maskedForms(v.value)...)
		case v.isOwnSetting() || v.holdsCredential(credentials):
			in.withheld = append(in.withheld, v.name)
		default:
			in.passed = append(in.passed, entries[i])
		}
	}
	slices.Sort(in.withheld)
	return in, nil
}

func checkSecretsAreSet(variables []variable, secrets []string) error {
	for _, name := range secrets {
		isSet := slices.ContainsFunc(variables, func(v variable) bool { return v.name == name })
		if !isSet {
			return step.BadInput("secrets names the variable %s, which is not set where the command runs; "+
				"export it before starting ldfpg or the worker, or remove it from secrets", name)
		}
	}
	return nil
}

// credentialsAmong returns all text that a name or a form shows to be a credential, so that copies
// of it in other variables can be found.
func credentialsAmong(variables []variable) []string {
	var credentials []string
	for _, v := range variables {
		credentials = append(credentials, credentialsIn(v.value)...)
		if namesCredential(v.name) && !besideCredential.MatchString(v.name) {
			credentials = append(credentials, v.value)
		}
	}
	return credentials
}

func (v variable) isOwnSetting() bool {
	return ownSetting.MatchString(v.name) && !sharedSetting.MatchString(v.name)
}

// holdsCredential judges by the name, by the value's form, and by the credentials known already.
func (v variable) holdsCredential(known []string) bool {
	return namesCredential(v.name) || len(credentialsIn(v.value)) > 0 || repeatsAny(v.value, known)
}

// maskedForms returns a secret, its longer lines and the credentials within it, since a shell or a
// logger may print those apart.
func maskedForms(secret string) []string {
	forms := []string{strings.TrimSpace(secret)}
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestDistinct {
			forms = append(forms, line)
		}
	}
	return append(forms, credentialsIn(secret)...)
}

// logWithheld tells the log of a failed command what it may have missed.
func (in inheritance) logWithheld(log io.Writer) {
	if len(in.withheld) > 0 {
		fmt.Fprintf(log, "\nldfpg: these variables may hold credentials, and were withheld: %s. "+
			"List any that the command needs under secrets.\n", strings.Join(in.withheld, ", "))
	}
}

// environment returns all of a command's variables. Of two with one name, the later counts.
func environment(job *step.Job, p params, inherited []string, checkpointDir string) ([]string, error) {
	var env []string
	set := func(name string, value any) { env = append(env, name+"="+fmt.Sprint(value)) }

	set("OMP_NUM_THREADS", job.Cores) // unless the user has set it
	env = append(env, inherited...)
	set("LDFPG_OUT", job.Out)
	set("LDFPG_CHECKPOINT", checkpointDir)
	set("LDFPG_CORES", job.Cores)
	set("LDFPG_SHARE", job.Share())
	for name, input := range job.Inputs {
		set("LDFPG_IN_"+variableSuffix(name), input.Dir)
	}
	for name, value := range p.Params {
		text, err := paramText(value)
		if err != nil {
			return nil, err
		}
		set("LDFPG_PARAM_"+variableSuffix(name), text)
	}
	return env, nil
}

// paramText returns a string as it is, and any other value as JSON.
func paramText(value any) (string, error) {
	if text, ok := value.(string); ok {
		return text, nil
	}
	encoded, err := json.Marshal(value)
	return string(encoded), err
}

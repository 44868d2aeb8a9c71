package execstep

import (
	"encoding/json"
	"fmt"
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

// inherit passes all variables but those with credentials, and of those the ones that are named.
func inherit(environ, named []string) (inheritance, error) {
	var in inheritance
	var credentials, present []string
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		present = append(present, name)
		within := credentialsIn(value)
		credentials = append(credentials, within...)
		if namesCredential(name) && !besideCredential.MatchString(name) {
			credentials = append(credentials, value)
		}
		if slices.Contains(named, name) {
			in.masked = slices.Concat(in.masked, maskedForms(value), within)
		}
	}
	for _, name := range named {
		if !slices.Contains(present, name) {
			return in, step.BadInput("secrets names the variable %s, which is not set where the command runs; "+
				"export it before starting ldfpg or the worker, or remove it from secrets", name)
		}
	}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		own := ownSetting.MatchString(name) && !sharedSetting.MatchString(name)
		secret := namesCredential(name) || len(credentialsIn(value)) > 0 || repeatsAny(value, credentials)
		if (own || secret) && !slices.Contains(named, name) {
			in.withheld = append(in.withheld, name)
		} else {
			in.passed = append(in.passed, entry)
		}
	}
	slices.Sort(in.withheld)
	return in, nil
}

// maskedForms returns a secret and its longer lines, since a shell or a logger may print those apart.
func maskedForms(secret string) []string {
	forms := []string{strings.TrimSpace(secret)}
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestDistinct {
			forms = append(forms, line)
		}
	}
	return forms
}

// explain tells the log of a failed command what it may have missed.
func (in inheritance) explain(job *step.Job) {
	if len(in.withheld) > 0 {
		fmt.Fprintf(job.Output, "\nldfpg: these variables may hold credentials, and were withheld: %s. "+
			"List any that the command needs under secrets.\n", strings.Join(in.withheld, ", "))
	}
}

func environment(job *step.Job, p params, inherited []string, checkpoint string) ([]string, error) {
	// The user's own OMP_NUM_THREADS comes later, and wins.
	env := append([]string{fmt.Sprint("OMP_NUM_THREADS=", job.Cores)}, inherited...)
	env = append(env, "LDFPG_OUT="+job.Out, "LDFPG_CHECKPOINT="+checkpoint)
	env = append(env, fmt.Sprint("LDFPG_CORES=", job.Cores), fmt.Sprint("LDFPG_SHARE=", job.Share()))
	for name, input := range job.Inputs {
		env = append(env, "LDFPG_IN_"+variable(name)+"="+input.Dir)
	}
	for name, value := range p.Params {
		text, plain := value.(string)
		if !plain {
			encoded, err := json.Marshal(value)
			if err != nil {
				return nil, err
			}
			text = string(encoded)
		}
		env = append(env, "LDFPG_PARAM_"+variable(name)+"="+text)
	}
	return env, nil
}

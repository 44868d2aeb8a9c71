package harness

import (
	"encoding/json"
	"strings"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// Trial is a trial as "run", "fit" and "results" print it with --json.
type Trial struct {
	Params  map[string]any
	Rank    int
	State   string
	Metrics map[string]float64
	Stages  []Stage
}

// Stage is one stage of a [Trial].
type Stage struct {
	Label, State, Folder string
	Seconds              float64
}

// Trials returns the trials that the process printed, the best first.
func (p *Process) Trials() []Trial {
	p.desk.Helper()
	var result struct{ Trials []Trial }
	p.Decode(&result)
	return result.Trials
}

// Trial returns the best trial that the process printed, or the only one.
func (p *Process) Trial() Trial {
	p.desk.Helper()
	trials := p.Trials()
	if len(trials) == 0 {
		p.desk.Fatalf("%v printed no trial:\n%s", p, p.Stdout())
	}
	return trials[0]
}

// States returns the state of each stage, by its label.
func (t Trial) States() map[string]string {
	states := map[string]string{}
	for _, stage := range t.Stages {
		states[stage.Label] = stage.State
	}
	return states
}

// Folder returns where the files of a stage are.
func (t Trial) Folder(label string) string {
	for _, stage := range t.Stages {
		if stage.Label == label {
			return stage.Folder
		}
	}
	return ""
}

// Figures returns the numbers that the process printed as one JSON object.
func (p *Process) Figures() map[string]float64 {
	p.desk.Helper()
	var figures map[string]float64
	p.Decode(&figures)
	return figures
}

// Status is what "status --json" prints.
type Status struct {
	ID, State string
	// Trials and Stages count those in each state.
	Trials, Stages map[string]int
	Running        []struct{ Name string }
	Unserved       []string `json:"unserved_queues"`
}

// Status asks for the status of a run.
func (d *Desk) Status(run string) Status {
	d.Helper()
	var status Status
	d.Run("status", run, "--json").Decode(&status)
	return status
}

// Artifact is an entry of "artifacts ls --json".
type Artifact struct {
	Step     string
	Finished time.Time
	Seconds  float64
}

// Artifacts lists the artifacts in the desk's store.
func (d *Desk) Artifacts() []Artifact {
	d.Helper()
	var artifacts []Artifact
	d.Run("artifacts", "ls", "--json").Decode(&artifacts)
	return artifacts
}

// LogEntry is a line of a worker's log.
type LogEntry struct {
	Msg, Run, Stage, Key, Cause string
}

// Logged returns the entries of a worker's log that have a message. Every line must be JSON.
func (p *Process) Logged(message string) []LogEntry {
	p.desk.Helper()
	var entries []LogEntry
	for line := range strings.Lines(p.Stderr()) {
		var entry LogEntry
		OK(p.desk, json.Unmarshal([]byte(line), &entry))
		if entry.Msg == message {
			entries = append(entries, entry)
		}
	}
	return entries
}

package show

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/records"
)

// Runs lists runs, and below them what holds any of them up.
func (t *Table) Runs(runs []engine.Run) {
	t.Row("run", "state", "submitted", "from", "name", "protein", "folder")
	for _, run := range runs {
		t.Row(run.ID, stateOf(run), Time(run.Submitted), run.Machine, run.Name, nearby(run.Subject), nearby(run.Out))
	}
	for _, run := range runs {
		if run.Trouble != "" {
			t.Row(run.ID + ": " + run.Trouble)
		} else if run.IsUnasked {
			t.Row(run.ID + ": this is its last recorded state; set TEMPORAL_ADDRESS to ask " + run.Cluster)
		}
	}
}

// stateOf tells a run that is held up from one that is at work.
func stateOf(run engine.Run) string {
	if run.Trouble != "" {
		return "stalled"
	}
	return run.State
}

// nearby shortens a path that lies in the working folder.
func nearby(path string) string {
	if path == "" {
		return "-"
	}
	here, err := os.Getwd()
	if err != nil {
		return path
	}
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// Logs shows each log under a heading.
func (t *Table) Logs(logs []records.Log) {
	for _, log := range logs {
		t.Linef("== %s on %s, %s", log.Name, log.Machine, Time(log.Started))
		Lines(t, log.Text)
	}
}

// Status is what the command status prints.
type Status struct {
	engine.Run
	// Trials and Stages are counts by state.
	Trials   map[string]int          `json:"trials"`
	Stages   map[string]int          `json:"stages"`
	Running  []records.Progress      `json:"running"`
	Failed   []schedule.StageOutcome `json:"failed"`
	Unserved []string                `json:"unserved_queues,omitempty"`
	// HandedBack has the stages that some worker could not compute.
	HandedBack []records.Progress `json:"handed_back,omitempty"`

	reasonsToWait []string
}

// NewStatus sums a run's status up.
func NewStatus(status *engine.Status, waits engine.Waits) *Status {
	s := &Status{
		Run:           status.Run,
		Trials:        map[string]int{},
		Stages:        map[string]int{},
		Running:       append([]records.Progress{}, status.Running...),
		Failed:        []schedule.StageOutcome{},
		Unserved:      waits.UnservedQueues,
		HandedBack:    status.HandedBack,
		reasonsToWait: waits.Reasons,
	}
	for _, trial := range status.Trials {
		s.Trials[trial.State]++
	}
	for _, stage := range status.Stages() {
		s.Stages[stage.State]++
		if stage.State == records.Failed {
			s.Failed = append(s.Failed, stage)
		}
	}
	return s
}

// Text shows the counts, and then each stage that runs, has failed or waits.
func (s *Status) Text(out *Table) {
	out.Row("run", s.ID)
	out.Row("state", stateOf(s.Run))
	out.Row("trials", counts(s.Trials))
	out.Row("stages", counts(s.Stages))
	for _, progress := range s.Running {
		text := progress.Name + " on " + progress.Machine
		if progress.Total > 0 {
			text += ": " + progressText(progress.Done, progress.Total, progress.Loss)
		}
		out.Row("running", text)
	}
	for _, stage := range s.Failed {
		out.Row("failed", stage.Stage.Name+": "+stage.Error)
	}
	for _, reason := range s.reasonsToWait {
		out.Row("waiting", reason)
	}
	if s.State != records.Running && s.State != records.Done {
		out.Row("next", "ldfpg resume "+s.ID)
	}
}

var countedStates = []string{
	records.Done, records.Stopped, records.Running, records.Pending, records.Failed, schedule.Skipped,
}

func counts(byState map[string]int) string {
	var parts []string
	for _, state := range countedStates {
		if byState[state] > 0 {
			parts = append(parts, fmt.Sprint(byState[state], " ", state))
		}
	}
	return strings.Join(parts, ", ")
}

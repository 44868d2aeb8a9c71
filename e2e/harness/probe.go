package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/ldfpg/ldfpg/step"
)

type probeParams struct {
	Value float64   `json:"value"`
	Fail  int       `json:"fail" doc:"attempts that fail"`
	Panic bool      `json:"panic"`
	Gate  string    `json:"gate" doc:"a file to wait for"`
	Tally string    `json:"tally" key:"-" doc:"a file that gets a line for each attempt"`
	Reads step.File `json:"reads"`
}

// probe is a step that takes no time. Its metric "sum" is its value plus the sums of its inputs. It
// fails, panics or waits on request.
var probe = step.Define(
	step.Info{Name: "probe", Version: 1, MoreInputs: true}, probeParams{}, runProbe)

func runProbe(ctx context.Context, job *step.Job, p probeParams) error {
	if p.Tally != "" {
		if err := appendLine(p.Tally, p.Value); err != nil {
			return err
		}
		if countLines(p.Tally) <= p.Fail {
			return errors.New("a passing fault")
		}
	}
	if p.Panic {
		panic("a bug in a plugin")
	}
	for p.Gate != "" && !Exists(p.Gate) {
		time.Sleep(10 * time.Millisecond)
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	sum := p.Value
	for _, input := range job.Inputs {
		sum += input.Metrics["sum"]
	}
	return job.SetMetrics(map[string]float64{"sum": sum})
}

func openToAppend(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666)
}

func appendLine(path string, value any) error {
	file, err := openToAppend(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = fmt.Fprintln(file, value)
	return err
}

// StartGated starts a run of two probes, named after its gate. The first probe adds a line to
// GATE.log in each attempt, and then waits for the file GATE.
func (d *Desk) StartGated(gate string) *Process {
	d.Helper()
	spec := fmt.Sprintf(`steps:
  a: {uses: probe, with: {gate: %[1]s, tally: %[1]s.log}}
  b: {uses: probe, needs: {x: a}}`, gate)
	return d.Start("run", d.Write(gate+".yaml", spec))
}

// UntilLines waits for a file to have a number of lines, such as a probe's tally of its attempts.
func (p *Process) UntilLines(path string, count int) {
	p.desk.Helper()
	what := fmt.Sprintf("%s had %d lines", path, count)
	p.Until(what, func() bool { return p.desk.Lines(path) == count })
}

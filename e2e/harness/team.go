package harness

import (
	"os/exec"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// Team is a lab's Temporal and bucket. Its members reach the bucket through Faults.
type Team struct {
	t        testing.TB
	Temporal *Service
	S3       *Service
	Faults   *Faults
}

// NewTeam starts a team's servers, or skips the test.
func NewTeam(t testing.TB) *Team { return newTeamAround(t, MinIO(t)) }

func newTeamAround(t testing.TB, s3 *Service) *Team {
	return &Team{t: t, Temporal: Temporal(t), S3: s3, Faults: NewFaults(t, s3)}
}

// BucketOnly returns the desk of someone who shares the bucket, and nothing else.
func (team *Team) BucketOnly() *Desk {
	d := NewDesk(team.t)
	d.Env = append(S3Environment(team.Faults.Address), "LDFPG_STORE=s3://"+BucketName+"/team")
	return d
}

// Member returns the desk of a person or a machine that uses the team's Temporal and bucket.
func (team *Team) Member() *Desk {
	d := team.BucketOnly()
	d.Env = append(d.Env, "TEMPORAL_ADDRESS="+team.Temporal.Address)
	return d
}

// History returns a run's workflow history as JSON.
func (team *Team) History(id string) string {
	show := exec.Command(ServiceProgram(team.t, "temporal"), "workflow", "show",
		"--address", team.Temporal.Address, "--output", "json", "--workflow-id", id)
	history := Must(show.Output())(team.t)
	return string(history)
}

// StartWorker starts a worker on the CPU and waits until it is ready. It has one slot, unless the
// flags say otherwise.
func (d *Desk) StartWorker(flags ...string) *Process {
	d.Helper()
	worker := Args{"worker", "--device", "cpu", "--slots", "1"}.With(flags...)
	p := d.Start(worker...)
	p.UntilItSays("worker ready")
	return p
}

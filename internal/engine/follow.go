package engine

import (
	"context"
	"time"

	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/store/records"
	"github.com/ldfpg/ldfpg/workers"
)

const (
	shortestPoll = time.Second
	longestPoll  = 30 * time.Second
	// restFactor keeps a follower from spending more than a twentieth of its time on reading the store.
	restFactor = 20
)

// follower turns what a team's workers write to the store into the events that a local run would have.
type follower struct {
	*submission
	// shown has the state in which each stage was last shown, by key.
	shown map[string]string
	// said has the messages that are given only once.
	said      map[string]bool
	isStalled bool
}

// follow returns when the run has ended.
func (t team) follow(ctx context.Context, s *submission) error {
	cluster, err := t.teamCluster(ctx)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cluster.Await(ctx, s.run.ID) }()

	f := &follower{submission: s, shown: map[string]string{}, said: map[string]bool{}}
	scheduler := schedule.New(s.plan, t.store)
	pause := shortestPoll
	for {
		select {
		case err := <-ended:
			return err
		case <-time.After(pause):
		}
		start := time.Now()
		status, err := scheduler.Status(ctx, s.run.ID, true)
		if err != nil {
			continue // the run does not depend on being watched
		}
		pause = min(max(shortestPoll, restFactor*time.Since(start)), longestPoll)
		f.showStages(status)
		f.showWaits(ctx, status, t.unserved(ctx, status))
	}
}

// eventOfState has the event by which a stage gets into a state.
var eventOfState = map[string]event.Kind{
	records.Running:  event.Started,
	records.Done:     event.Finished,
	records.Failed:   event.Failed,
	records.Pending:  event.Stopped,
	schedule.Skipped: event.Stopped,
}

func (f *follower) showStages(status schedule.Status) {
	for _, stage := range status.Stages() {
		if f.cached[stage.Key] || f.shown[stage.Key] == stage.State {
			continue
		}
		f.shown[stage.Key] = stage.State
		f.observe(event.Event{
			Kind:    eventOfState[stage.State],
			Run:     f.run.ID,
			Key:     stage.Key,
			Name:    stage.Stage.Name,
			Message: stage.Error,
		})
	}
	for _, progress := range status.Running {
		f.observe(event.Event{
			Kind:  event.Advanced,
			Run:   f.run.ID,
			Key:   progress.Key,
			Name:  progress.Name,
			Done:  progress.Done,
			Total: progress.Total,
			Loss:  progress.Loss,
		})
	}
}

// showWaits tells why the run does not get on.
func (f *follower) showWaits(ctx context.Context, status schedule.Status, unserved []string) {
	for _, progress := range status.HandedBack {
		f.noteOnce(progress.Name + " was handed back: " + progress.Trouble)
	}
	for _, queue := range unserved {
		f.noteOnce(workers.UnservedMessage(queue))
	}
	running := f.run
	running.State = records.Running
	trouble := f.assess(ctx, running).Trouble
	hasJustStalled := trouble != "" && !f.isStalled
	isExplained := len(status.HandedBack) > 0 || len(unserved) > 0
	if hasJustStalled && !isExplained {
		f.observe(event.Event{Kind: event.Stalled, Run: f.run.ID, Message: trouble})
	}
	f.isStalled = trouble != ""
}

func (f *follower) noteOnce(message string) {
	if !f.said[message] {
		f.said[message] = true
		f.observe.Note(message)
	}
}

// Package event is the one stream in which a run tells people what happens. Stages, workers and the engine
// write to it, and the commands print it.
package event

// Kind says what happened.
type Kind string

// What can happen to a stage. A worker's log and metrics show these words.
const (
	// Cached says that the store had the stage before the run began.
	Cached Kind = "cached"
	// Waiting says that another run is computing the stage.
	Waiting Kind = "waiting"
	Started Kind = "started"
	// Resumed says that the stage goes on from a checkpoint, whose training step is in Done.
	Resumed  Kind = "resumed"
	Advanced Kind = "advanced"
	Finished Kind = "finished"
	Failed   Kind = "failed"
	Stopped  Kind = "stopped"
	// HandedBack says why a worker gave the stage back to its queue.
	HandedBack Kind = "handed back"
)

// What can happen to a stage or, in an event with no key, to the whole run.
const (
	Warned Kind = "warning"
	// Noted is news that needs no action.
	Noted Kind = "noted"
	// Stalled says that a fault holds the work up, until an event says that it has Recovered.
	Stalled   Kind = "stalled"
	Recovered Kind = "recovered"
	// SweepBegan comes before the events of a sweep's stages, which may be too many to show one by one.
	SweepBegan Kind = "sweep began"
)

// Event is one piece of news.
type Event struct {
	Kind Kind
	// Run is the run's ID, and Key the stage's key.
	Run, Key string
	// Name says to people what the event is about. It is empty for news of the command as a whole.
	Name    string
	Message string

	// Done of Total is how far the stage is. A training also gives its Loss.
	Done  float64
	Total int
	Loss  *float64

	// BadInput marks a failure that the user must mend.
	BadInput bool
}

// Observer takes events. It is called from several goroutines, and must be quick.
type Observer func(Event)

// Warn sends a warning about the command as a whole.
func (observe Observer) Warn(message string) { observe(Event{Kind: Warned, Message: message}) }

// Note sends news about the command as a whole.
func (observe Observer) Note(message string) { observe(Event{Kind: Noted, Message: message}) }

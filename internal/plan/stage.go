package plan

import (
	"encoding/json"
	"iter"

	"github.com/ldfpg/ldfpg/step"
)

// Stage is a template with its parameters and inputs fixed.
type Stage struct {
	*Template
	// Key tells the stage from the others of its plan.
	Key string
	// StoreKey is the key that its artifact has in a store, and that its address is made from. It
	// is Key, unless the stage is, or rests on, one that has to be told from a pinned artifact with
	// the same key.
	StoreKey string
	// Params are as the plan has them. Encode gives them as the step takes them.
	Params map[string]any
	// Inputs are in the order of their names.
	Inputs []Input
	// Name is the label and the swept values that lead to the stage, for people.
	Name string
	// Whole is set if this is a look at a longer training, whose checkpoints it shares.
	Whole    *Stage
	Position Position
}

// Input is one of a stage's inputs, with the stages that feed it.
type Input struct {
	Name   string
	Stages []*Stage
}

// Single returns the stage of an input that one stage feeds. A spec can ask for no other kind, and
// keys and addresses are defined only for this one.
func (in Input) Single() *Stage { return in.Stages[0] }

// Position says where in its plan a stage is.
type Position struct {
	Label string `json:"label"`
	// Choices are those of a trial, as far as they matter to the stage.
	Choices []Choice `json:"choices,omitempty"`
	// Look is zero, unless the stage is a look or rests on one.
	Look
}

// Look is a training stopped early.
type Look struct {
	// Training is the training's label.
	Training string `json:"paused,omitempty"`
	// Share is how much of its length it does.
	Share float64 `json:"share,omitempty"`
}

// Ticket is all that a worker needs, besides the plan, to compute a stage. Temporal's histories
// hold tickets, so their JSON cannot change.
type Ticket struct {
	// Submission is empty until a workflow hands the ticket out.
	Submission
	Key      string   `json:"key"`
	Position Position `json:"ticket"`
	Queue    string   `json:"queue"`
	Retries  int      `json:"retries,omitempty"`
}

// Ticket returns the stage's ticket.
func (s *Stage) Ticket() Ticket {
	return Ticket{Key: s.Key, Position: s.Position, Queue: s.Queue, Retries: s.Retries}
}

// InputStages yields every stage that feeds one of the inputs.
func (s *Stage) InputStages() iter.Seq[*Stage] {
	return func(yield func(*Stage) bool) {
		for _, input := range s.Inputs {
			for _, from := range input.Stages {
				if !yield(from) {
					return
				}
			}
		}
	}
}

// Encode returns the stage's parameters as JSON, with each of the user's files in another form.
func (s *Stage) Encode(form func(step.File) any) json.RawMessage {
	params := s.MapFiles(s.Params, func(file step.File, _ bool) any { return form(file) })
	return JSON(params)
}

// UserFiles returns the files in the stage's parameters.
func (s *Stage) UserFiles() []step.File {
	var files []step.File
	s.MapFiles(s.Params, func(file step.File, _ bool) any {
		files = append(files, file)
		return nil
	})
	return files
}

// Submission names one start of a run.
type Submission struct {
	// Run is the run's ID, and Plan the digest of its plan in the store.
	Run  string `json:"run,omitempty"`
	Plan string `json:"plan,omitempty"`
	// SubmissionID differs each time that the run is submitted.
	SubmissionID string `json:"submission,omitempty"`
}

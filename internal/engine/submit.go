package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/ldfpg/ldfpg/internal/compile"
	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/schedule"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store/digest"
	"github.com/ldfpg/ldfpg/internal/store/records"
	"github.com/ldfpg/ldfpg/step"
)

const (
	// TeamSlots is how many stages of a run are under way on a cluster, unless the user says otherwise.
	TeamSlots = 64
	// UsualSilence is how long a worker may go unheard, unless the user says otherwise.
	UsualSilence = 30 * time.Second
)

// Source is a spec with the overrides from the command line.
type Source struct {
	Spec *spec.Spec
	// Sets each have the form STEP.PARAM=VALUE.
	Sets []string
}

// DeviceInfo says where accelerated steps compute.
type DeviceInfo struct {
	Name  string
	IsGPU bool
	// Check has the device compute something, to find out whether it still can.
	Check func() error
}

// Options say how a run is computed. None of them changes a result's key.
type Options struct {
	// Out is the folder for the best trial's files, or empty for none.
	Out string
	// Force allows replacing files there that ldfpg did not write.
	Force bool
	// Slots is the number of stages at once, or 0 for the usual number.
	Slots  int
	Device DeviceInfo
	// Silence is how long a team's worker may go unheard before its stage goes to another.
	Silence time.Duration
	// Detach starts the run and returns. A local run is then owned by a new process of this program, and
	// OwnerArgs returns the arguments with which that process resumes it.
	Detach    bool
	OwnerArgs func(run string) []string
}

// Preview compiles a spec, and says what the store has of it. It writes nothing.
func (e *Engine) Preview(ctx context.Context, source Source) (*plan.Plan, *schedule.Results, error) {
	p, err := e.compile(ctx, source, DeviceInfo{})
	if err != nil {
		return nil, nil, err
	}
	results, err := schedule.New(p, e.store).Results(ctx, nil)
	return p, results, err
}

// compile returns the faults of the overrides and of the spec all at once.
func (e *Engine) compile(ctx context.Context, source Source, device DeviceInfo) (*plan.Plan, error) {
	var faults []error
	for _, override := range source.Sets {
		faults = append(faults, source.Spec.Set(override))
	}
	p, err := compile.Build(ctx, source.Spec, compile.Options{Steps: e.config.Steps, Store: e.store, GPU: device.IsGPU})
	faults = append(faults, err)
	return p, errors.Join(faults...)
}

// Submit takes a spec to its results, and computes only what the store lacks. A run in which some trials failed
// gives both a result and an error.
func (e *Engine) Submit(ctx context.Context, source Source, options Options) (*Result, error) {
	s, err := e.newSubmission(ctx, options)
	if err != nil {
		return nil, err
	}
	s.plan, err = e.compile(ctx, source, options.Device)
	if err != nil {
		return nil, err
	}
	s.run = records.Run{Name: s.plan.Name, Plan: s.plan.Digest(), Subject: e.subjectOf(s.plan)}
	for _, path := range source.Spec.Files {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		s.run.Specs = append(s.run.Specs, absolute)
	}
	return s.execute(ctx)
}

// subjectOf returns the path of the file that a plan is about, if it reads such a file.
func (e *Engine) subjectOf(p *plan.Plan) string {
	files := p.UserFiles(func(t *plan.Template) bool { return t.Step == e.config.Science.SubjectStep })
	if len(files) == 0 {
		return ""
	}
	return files[0].Path
}

// Resume is Submit for a stored run. Its failed stages get new attempts, and one that is under way is followed.
func (e *Engine) Resume(ctx context.Context, reference string, options Options) (*Result, error) {
	s, err := e.newSubmission(ctx, options)
	if err != nil {
		return nil, err
	}
	s.run, s.plan, err = e.Load(ctx, reference)
	if err != nil {
		return nil, err
	}
	// The folder may have been moved, and another run may now have its old place.
	if _, isItsFolder := runOfFolder([]records.Run{s.run}, reference); isItsFolder {
		s.options.Out = cmp.Or(s.options.Out, reference)
	}
	if err := s.upgrade(ctx); err != nil {
		return nil, err
	}
	if s.run.Cluster != "" && s.cluster == "" {
		return nil, needsCluster(s.run)
	}
	if s.isOwnRun() {
		s.options.Out = cmp.Or(s.options.Out, s.run.Out)
	} else {
		// Someone else's run becomes a new one of this user's, so that its paths are never written to.
		s.run.ID = ""
		s.run.Out = ""
	}
	return s.execute(ctx)
}

func needsCluster(run records.Run) error {
	return step.BadInput("%s is a run of the cluster at %s; set TEMPORAL_ADDRESS", run.ID, run.Cluster)
}

// upgrade moves an unfinished run of another build to this build's steps. Stages whose steps are the same keep
// their results and checkpoints.
func (s *submission) upgrade(ctx context.Context) error {
	upgraded, isChanged := compile.Upgraded(s.plan, s.config.Steps)
	if !isChanged || s.assess(ctx, s.run).isDriven() {
		return nil
	}
	results, err := schedule.New(s.plan, s.store).Results(ctx, nil)
	if err != nil || results.Complete {
		return err
	}
	s.plan = upgraded
	s.run.Plan = upgraded.Digest()
	return nil
}

// isOwnRun reports whether a stored run was submitted from here, and to the same kind of server.
func (s *submission) isOwnRun() bool {
	isFromHere := isThisMachine(s.run.Machine) && s.run.Home == s.Home()
	wasLocal := s.run.Cluster == ""
	isLocal := s.cluster == ""
	return isFromHere && wasLocal == isLocal
}

func isThisMachine(name string) bool {
	machine, err := os.Hostname()
	return err == nil && machine == name
}

// claim makes the run this user's.
func (s *submission) claim(ctx context.Context) error {
	machine, err := os.Hostname()
	if err != nil {
		return err
	}
	s.run.Machine = machine
	s.run.Home = s.Home()
	s.run.Cluster = s.cluster

	usualSlots := TeamSlots
	if s.cluster == "" {
		usualSlots = max(2, runtime.GOMAXPROCS(0))
	}
	s.run.Slots = cmp.Or(s.options.Slots, s.run.Slots, usualSlots)
	if s.run.ID == "" {
		s.run.ID = newID(s.run, s.store.Location)
	}
	if s.options.Out == "" {
		s.rememberFolder(ctx)
		return nil
	}
	s.run.Out, err = filepath.Abs(s.options.Out)
	return err
}

var notInID = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// newID gives the same plan from the same home the same ID. Anyone else's run gets another, so that cancelling
// one leaves the other.
func newID(run records.Run, storeLocation string) string {
	const longestName = 40
	name := strings.Trim(notInID.ReplaceAllString(run.Name, "-"), "-")
	name = name[:min(len(name), longestName)]
	origin := digest.Of(fmt.Append(nil, run.Plan, run.Machine, run.Home, run.Cluster, storeLocation))
	return cmp.Or(name, "run") + "-" + origin[:8]
}

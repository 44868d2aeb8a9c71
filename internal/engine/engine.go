// Package engine owns a run from its spec to its exported files. The commands and the dashboard ask it, and it is
// the only writer of a run's state.
//
// A run goes through these files in order:
//
//	submit.go      compiles a spec, or finds a stored run, and makes it this user's
//	submission.go  sees what the store has, computes the rest, and gathers the results
//	record.go      writes the run's state
//	driver.go      says what local.go and team.go do to have the stages computed
//	export.go      writes the best trial's files to the user's folder
//
// find.go, status.go and ranking.go answer questions about runs, and artifacts.go and gc.go tend the store.
package engine

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/ldfpg/ldfpg/internal/event"
	"github.com/ldfpg/ldfpg/internal/ranking"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/workers"
)

// Config says where an engine works, and with what.
type Config struct {
	// Home is the folder of the embedded server, the cache and the working files.
	Home string
	// Store is a folder or s3://bucket/prefix. If it is empty, the store is in the home.
	Store string
	// Bucket has the options of a store in a bucket. Its cache is put in the home.
	Bucket store.Options
	// Temporal has values that override Temporal's environment variables, by their names.
	Temporal map[string]string

	Steps   step.Registry
	Science Science
	// Observe gets all that the engine has to tell people.
	Observe event.Observer
}

// NamesCluster reports whether runs go to a team's Temporal, and not to the embedded server.
func (c Config) NamesCluster() bool { return workers.Settings(c.Temporal).NameCluster() }

// Science is the little that the engine is told about the built-in steps. It imports none of them.
type Science struct {
	// SubjectStep is the step whose first file says best what a run is about.
	SubjectStep string
	// CurveFile is the file of an artifact in which a training leaves its losses. CurvePoints decodes it.
	CurveFile   string
	CurvePoints func(file []byte) []ranking.Point
	// DrawSweep returns the page of a sweep.
	DrawSweep func(*ranking.Sweep) ([]byte, error)
}

// Engine is safe for concurrent use.
type Engine struct {
	config  Config
	home    home
	store   *store.Store
	observe event.Observer
	// warned has the warnings that are given only once.
	warned sync.Map

	dialing     sync.Mutex
	cluster     *workers.Cluster
	dialFailure error
	redialAt    time.Time
}

// Open returns an engine. It writes nothing, and contacts no server.
func Open(config Config) (*Engine, error) {
	home, err := findHome(config.Home)
	if err != nil {
		return nil, err
	}
	e := &Engine{config: config, home: home, observe: config.Observe}
	e.store, err = e.openStore(cmp.Or(config.Store, home.store()))
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (e *Engine) openStore(location string) (*store.Store, error) {
	options := e.config.Bucket
	options.Cache = e.home.cache()
	opened, err := store.Open(location, options)
	if err != nil {
		return nil, err
	}
	opened.Warn = e.warnOnce
	return opened, nil
}

// Close ends the connection to the team's cluster, if there is one.
func (e *Engine) Close() {
	e.dialing.Lock()
	defer e.dialing.Unlock()
	if e.cluster != nil {
		e.cluster.Close()
	}
}

// Home returns the home's absolute path.
func (e *Engine) Home() string { return string(e.home) }

// StoreLocation names the store for people and for other processes. It never holds a secret.
func (e *Engine) StoreLocation() string { return e.store.Location }

// CurveFile returns the name under which an artifact holds a training's losses.
func (e *Engine) CurveFile() string { return e.config.Science.CurveFile }

func (e *Engine) warnOnce(message string) {
	if _, wasWarned := e.warned.LoadOrStore(message, true); !wasWarned {
		e.observe.Warn(message)
	}
}

// redialPause keeps a list of many runs from waiting for a silent cluster once for each.
const redialPause = 10 * time.Second

// teamCluster connects to the team's cluster when it is first needed. It returns nil if the user named none.
func (e *Engine) teamCluster(ctx context.Context) (*workers.Cluster, error) {
	if !e.config.NamesCluster() {
		return nil, nil
	}
	e.dialing.Lock()
	defer e.dialing.Unlock()
	if e.cluster == nil && time.Now().After(e.redialAt) {
		e.cluster, e.dialFailure = workers.Dial(ctx, e.config.Temporal)
		if ctx.Err() == nil {
			e.redialAt = time.Now().Add(redialPause)
		}
	}
	return e.cluster, e.dialFailure
}

// anyCluster returns the team's cluster, or else joins the home's embedded server until leave is called.
func (e *Engine) anyCluster(ctx context.Context, lost func(error)) (c *workers.Cluster, leave func(), err error) {
	if e.config.NamesCluster() {
		c, err = e.teamCluster(ctx)
		return c, func() {}, err
	}
	c, err = workers.JoinEmbedded(ctx, e.home.server(), lost)
	if err != nil {
		return nil, nil, err
	}
	return c, c.Close, nil
}

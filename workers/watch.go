package workers

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/ldfpg/ldfpg/activities"
)

// watch turns a worker's events into its log and its metrics.
type watch struct {
	log      *slog.Logger
	registry *prometheus.Registry
	events   *prometheus.CounterVec
	steps    prometheus.Counter
	running  sync.Map
}

func newWatch(log *slog.Logger, slots int) *watch {
	w := &watch{
		log: log, registry: prometheus.NewRegistry(),
		events: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "ldfpg_stage_events_total", Help: "Stages that started, resumed, finished, failed or stopped."}, []string{"event"}),
		steps:  prometheus.NewCounter(prometheus.CounterOpts{Name: "ldfpg_training_steps_total", Help: "Training steps taken."}),
	}
	for _, kind := range []activities.EventKind{activities.Started, activities.Resumed, activities.Finished, activities.Failed, activities.Stopped} {
		w.events.WithLabelValues(string(kind))
	}
	gauge := func(name, help string, value func() float64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
	}
	w.registry.MustRegister(w.events, w.steps, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		gauge("ldfpg_slots", "Stages that the worker can run at once.", func() float64 { return float64(slots) }),
		gauge("ldfpg_stages_running", "Stages under way.", func() (n float64) {
			for range w.running.Range {
				n++
			}
			return n
		}))
	return w
}

func (w *watch) observe(e activities.Event) {
	switch e.Kind {
	case activities.Advanced:
		if e.Loss != nil {
			w.steps.Inc()
		}
		return
	case activities.Started:
		w.running.Store(e.Run+e.Key, true)
	case activities.Finished, activities.Failed, activities.Stopped, activities.Declined:
		w.running.Delete(e.Run + e.Key)
	}
	w.events.WithLabelValues(string(e.Kind)).Inc()
	level, details := slog.LevelInfo, []any{"run", e.Run, "stage", e.Name, "key", e.Key}
	if slices.Contains([]activities.EventKind{activities.Failed, activities.Warned, activities.Stalled, activities.Declined}, e.Kind) {
		level = slog.LevelWarn
	}
	if e.Kind == activities.Resumed {
		details = append(details, "step", e.Done)
	}
	if e.Message != "" {
		details = append(details, "cause", e.Message)
	}
	w.log.Log(context.Background(), level, "stage "+string(e.Kind), details...)
}

package workers

import (
	"context"
	"log/slog"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/ldfpg/ldfpg/internal/event"
)

// monitoring turns a team worker's events into its log and its metrics.
type monitoring struct {
	log      *slog.Logger
	registry *prometheus.Registry
	events   *prometheus.CounterVec
	updates  prometheus.Counter
	// running has an entry for each stage under way.
	running sync.Map
}

func newMonitoring(log *slog.Logger, slots int) *monitoring {
	m := &monitoring{log: log, registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector())
	m.registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	metrics := promauto.With(m.registry)
	m.events = metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "ldfpg_stage_events_total",
		Help: "Stages that started, resumed, finished, failed or stopped.",
	}, []string{"event"})
	// These show as 0 from the start, so that a query for their rate has something to read.
	for _, kind := range []event.Kind{event.Started, event.Resumed, event.Finished, event.Failed, event.Stopped} {
		m.events.WithLabelValues(string(kind))
	}
	m.updates = metrics.NewCounter(prometheus.CounterOpts{
		Name: "ldfpg_training_steps_total",
		Help: "Training steps taken.",
	})
	metrics.NewGauge(prometheus.GaugeOpts{
		Name: "ldfpg_slots",
		Help: "Stages that the worker can run at once.",
	}).Set(float64(slots))
	metrics.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "ldfpg_stages_running",
		Help: "Stages under way.",
	}, m.countRunning)
	return m
}

func (m *monitoring) countRunning() float64 {
	count := 0.0
	for range m.running.Range {
		count++
	}
	return count
}

func (m *monitoring) observe(e event.Event) {
	switch e.Kind {
	case event.Advanced:
		if e.Loss != nil {
			m.updates.Inc()
		}
		return
	case event.Started:
		m.running.Store(e.Run+e.Key, true)
	case event.Finished, event.Failed, event.Stopped, event.HandedBack:
		m.running.Delete(e.Run + e.Key)
	}
	m.events.WithLabelValues(string(e.Kind)).Inc()

	details := []any{"run", e.Run, "stage", e.Name, "key", e.Key}
	if e.Kind == event.Resumed {
		details = append(details, "step", e.Done)
	}
	if e.Message != "" {
		details = append(details, "cause", e.Message)
	}
	m.log.Log(context.Background(), levelOf(e.Kind), "stage "+string(e.Kind), details...)
}

func levelOf(kind event.Kind) slog.Level {
	switch kind {
	case event.Failed, event.Warned, event.Stalled, event.HandedBack:
		return slog.LevelWarn
	}
	return slog.LevelInfo
}

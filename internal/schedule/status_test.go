package schedule

import (
	"slices"
	"testing"
	"time"

	"github.com/ldfpg/ldfpg/internal/store/digest"
	"github.com/ldfpg/ldfpg/internal/store/records"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestStatusComesFromTheStoreAlone(t *testing.T) {
	const run = "spec-0123abcd"
	s := newSimulation(t, t.TempDir(), byRate)
	s.slots = 3
	s.submit(s.build(`{grid: {b.rate: [1, 2, 3]}}`))
	status := func(alive bool) Status { return Must(New(s.plan, s.store).Status(s.ctx, run, alive))(t) }
	checkSame(t, "queues at the start", status(true).WaitingQueues(), []string{"cpu"})

	s.fillSlots()
	s.end(0)
	s.fillSlots()
	failure := records.Failure{Key: s.running[0].Key, Message: "diverged"}
	handedBack := records.Progress{Key: s.running[1].Key, Trouble: "the disk is full"}
	OK(t, s.store.Failures.Save(s.ctx, run, failure))
	OK(t, s.store.Progress.Save(s.ctx, run, handedBack))
	OK(t, s.store.Progress.Save(s.ctx, run, records.Progress{Key: s.running[2].Key}))

	alive := status(true)
	checkSame(t, "trials", ranking(alive.Results),
		[]string{"0 running b.rate=3", "0 pending b.rate=2", "0 failed b.rate=1"})
	Equal(t, "running stages", len(alive.Running), 1)
	Equal(t, "the trouble", alive.HandedBack[0].Trouble, handedBack.Trouble)
	Equal(t, "waiting queues", len(alive.WaitingQueues()), 0)

	dead := status(false)
	Equal(t, "running trials of a dead run", dead.Count(records.Running), 0)
	checkSame(t, "its waiting queues", dead.WaitingQueues(), []string{"gpu"})
}

func TestGCIsToldWhatAPlanUsesAndLacks(t *testing.T) {
	s := newSimulation(t, t.TempDir(), byRate)
	input := Write(t, t.TempDir(), "input.dat", "content")
	s.submit(s.build("{grid: {a.rate: [1, 2]}}\nsteps: {a: {with: {files: " + input + "}}}"))
	s.fillSlots()
	s.end(0)
	s.fillSlots()

	// The first trial has a, and lacks b. The second lacks a, so the address of its b is unknown.
	done := s.addressOf(s.ended[0])
	missing := []string{s.addressOf(s.running[1]), s.addressOf(s.running[0])}
	needs := Must(GC(s.store, time.Now()).Needs(s.ctx, s.plan.Digest(), ""))(t)
	checkSame(t, "addresses", needs.Addresses, slices.Concat([]string{done}, missing))
	checkSame(t, "missing", needs.Missing, missing)
	checkSame(t, "inputs", needs.Inputs, []string{digest.Of([]byte("content"))})

	s.run(searchSweep("tpe", 10, 1))
	needs = Must(GC(s.store, time.Now()).Needs(s.ctx, s.plan.Digest(), ""))(t)
	// Stores hold proposals under such names, so the way that they are made must not change.
	checkSame(t, "searches", needs.Searches, []string{
		"3a4aacf68e3d9af6f9f673ed9d68e0ec9c55277f197f41c9a09ae42d18811a30",
	})
}

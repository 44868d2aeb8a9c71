package harness

import (
	"maps"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// This file holds the faults of an [Ordeal].

// killAtRandom kills workers, servers and the command, each as often as the others.
func (lab *troubledLab) killAtRandom(kills int) {
	killers := []func(){
		func() { lab.restartWorker(lab.busyWorker(), syscall.SIGKILL) },
		func() { killFor(lab.Temporal, 0) },
		lab.restartCommand,
		func() { killFor(lab.S3, 0) },
		func() { lab.restartWorker(lab.rng.IntN(2), syscall.SIGKILL) },
	}
	swap := func(i, j int) { killers[i], killers[j] = killers[j], killers[i] }
	for kill := range kills {
		turn := kill % len(killers)
		if turn == 0 {
			lab.rng.Shuffle(len(killers), swap)
		}
		// Half of the kills come while the last one is still being mended.
		if lab.rng.IntN(2) == 0 {
			lab.untilItProgresses()
		}
		time.Sleep(time.Duration(lab.rng.IntN(1500)) * time.Millisecond)
		killers[turn]()
	}
	lab.untilItProgresses()
}

// killFor kills a server, and starts it again after an outage.
func killFor(server *Service, outage time.Duration) {
	server.Kill()
	time.Sleep(outage)
	server.Start()
}

func (lab *troubledLab) restartCommand() {
	lab.command.Kill()
	lab.command = lab.user.Start(lab.fit...)
}

// freezeWorker suspends the busy worker until the other has taken over. Once woken, it must stop.
func (lab *troubledLab) freezeWorker() {
	lab.endedWorkers++
	frozen := lab.workers[lab.busyWorker()]
	frozen.Signal(syscall.SIGSTOP)
	time.Sleep(time.Second)
	lab.untilItProgresses()

	stops := func() int { return len(frozen.Logged("stage stopped")) }
	before := stops()
	frozen.Signal(syscall.SIGCONT)
	frozen.Until("the woken worker stops", func() bool { return stops() > before })
}

// cutDownloads makes a worker fetch the stage's inputs and checkpoint anew, and cuts those short.
func (lab *troubledLab) cutDownloads() {
	lab.Faults.Cuts.Store(3)
	lab.restartWorker(lab.busyWorker(), syscall.SIGKILL)
	lab.user.Until("downloads are cut short", func() bool { return lab.Faults.Cuts.Load() <= 0 })
	lab.untilItProgresses()
}

// restartWorkersInTurn is a rolling restart, as an upgrade makes it.
func (lab *troubledLab) restartWorkersInTurn(rounds int) {
	for range rounds {
		for i := range lab.workers {
			lab.restartWorker(i, syscall.SIGTERM)
			lab.untilItProgresses()
		}
	}
}

// outlastPassingFaults brings on the faults that may cost time, and nothing else. It returns how
// many restarts they caused, each of which fails the test.
func (lab *troubledLab) outlastPassingFaults(outage time.Duration) int {
	faults := map[string]func(){
		"a short pause of Temporal": func() { lab.Temporal.Pause(workerTimeout - time.Second) },
		"a long pause of Temporal":  func() { lab.Temporal.Pause(2 * workerTimeout) },
		"errors of the store":       func() { lab.Faults.Errors.Store(20) },
		"keys that are refused":     func() { lab.stallWith(&lab.Faults.Forbidden, "permission") },
		"a bucket that is full":     func() { lab.stallWith(&lab.Faults.Full, "free some space") },
		"an outage of the store":    func() { killFor(lab.S3, outage) },
	}
	if lab.disk == nil {
		lab.t.Log("no disk is filled, as none can be mounted")
	} else {
		faults["a disk that is full"] = lab.stallWithFullDisk
	}
	total := 0
	for _, name := range slices.Sorted(maps.Keys(faults)) {
		before := lab.readTrace().restarts
		faults[name]()
		time.Sleep(time.Second)
		lab.untilItProgresses()
		restarts := lab.readTrace().restarts - before
		Equal(lab.t, "restarts after "+name, restarts, 0)
		total += restarts
	}
	return total
}

// stallWith switches a fault of the bucket on until the training has stalled.
func (lab *troubledLab) stallWith(fault *atomic.Bool, cause string) {
	lab.untilStalled(func() { fault.Store(true) }, cause)
	fault.Store(false)
}

func (lab *troubledLab) stallWithFullDisk() {
	var free func()
	lab.untilStalled(func() { free = lab.disk.Fill() }, "the store cannot be used")
	free()
}

// untilStalled begins a fault, and waits until the training's worker has said why it cannot go on.
func (lab *troubledLab) untilStalled(begin func(), cause string) {
	worker := lab.workers[lab.busyWorker()]
	stalls := func() []LogEntry { return worker.Logged("stage stalled") }
	before := len(stalls())
	worker.Until("its last stall has ended", func() bool {
		return len(worker.Logged("stage recovered")) >= before
	})
	begin()
	worker.Until("it says that it is stalled", func() bool { return len(stalls()) > before })
	Mentions(lab.t, stalls()[before].Cause, cause)
}

package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/workers"
)

// startDetached gives a local run an owner in the background: this program, resuming it.
func (e *execution) startDetached(ctx context.Context) (err error) {
	local := workers.Local{Run: e.record}
	if e.cluster != nil {
		err = e.cluster.Submit(ctx, e.store, e.record, e.plan, e.silence)
	} else if alive, _ := local.Alive(); !alive {
		err = e.spawn(ctx, local)
	}
	if err != nil {
		return err
	}
	fmt.Fprintf(e.stderr, "Started. 'ldfpg status %s' shows how far it is.\n", e.record.ID)
	return e.print(map[string]string{"id": e.record.ID, "state": store.Running}, func(out *table) { out.row(e.record.ID) })
}

func (e *execution) spawn(ctx context.Context, local workers.Local) error {
	program, err := os.Executable()
	if err := errors.Join(err, local.Prepare()); err != nil {
		return err
	}
	if err := workers.Record(ctx, e.store, e.record, e.plan, (*plan.Template).Foreign); err != nil {
		return err
	}
	log, err := os.Create(local.Path(".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	owner := exec.Command(program, "resume", e.record.ID, "--home", e.home, "--store", e.store.Location, "--device", e.device,
		"--s3-endpoint", e.bucket.Endpoint, fmt.Sprint("--instance-role=", e.bucket.InstanceRole), fmt.Sprint("--cache-gib=", e.cacheGiB),
		fmt.Sprint("--force=", e.force))
	owner.Stdout, owner.Stderr, owner.SysProcAttr = log, log, &syscall.SysProcAttr{Setsid: true}
	if err := owner.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- owner.Wait() }()
	for alive := false; !alive; alive, _ = local.Alive() {
		select {
		case err := <-ended:
			if err != nil {
				err = fmt.Errorf("the run ended at once (%w); see %s", err, log.Name())
			}
			return err
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

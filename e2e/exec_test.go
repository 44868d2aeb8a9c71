package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestACommandGetsItsInputsAndNoSecrets(t *testing.T) {
	d := NewDesk(t)
	d.Env = []string{
		"AWS_SECRET_ACCESS_KEY=" + SecretKey,
		"MY_URL=https://u:" + SecretKey + "@x",
		"HF_TOKEN=t",
		"ORDINARY=kept",
	}
	d.Write("bin/show.sh", `#!/bin/sh
env > $LDFPG_OUT/env
echo "$1" > $LDFPG_OUT/argument
cat $LDFPG_IN_FIRST_ONE/metrics.json > $LDFPG_OUT/metrics.json
`)
	d.Write("spec.yaml", `steps:
  a: {uses: probe, with: {value: 3}}
  b:
    uses: exec
    needs: {first-one: a}
    with:
      command: [bin/show.sh, "$HOME; *"]
      files: [bin/show.sh]
      params: {n: 1.0, rate: 1e-3, big: 9007199254740993, list: [a, 2], word: "no"}`)
	trial := d.Run("run", "spec.yaml", "--json", "--slots", "64").Trial()
	env := d.Read(trial.Folder("b") + "/env")
	Mentions(t, env,
		"LDFPG_PARAM_N=1\n",
		"LDFPG_PARAM_RATE=0.001\n",
		"LDFPG_PARAM_BIG=9007199254740993\n",
		`LDFPG_PARAM_LIST=["a",2]`,
		"LDFPG_PARAM_WORD=no\n",
		"LDFPG_CORES=1\n",
		"ORDINARY=kept")
	Omits(t, "the command's environment", env, SecretKey, "HF_TOKEN")
	Equal(t, "the argument", d.Read(trial.Folder("b")+"/argument"), "$HOME; *\n")
	Equal(t, "metric", trial.Metrics["b.sum"], 3)

	// An output may not be a link.
	d.Write("bin/show.sh", "#!/bin/sh\nln -s /etc/hostname $LDFPG_OUT/link\n")
	d.Exits(Failure, "run", "spec.yaml").Says("link")

	// No shell splits a command into words.
	oneWord := d.Exits(Failure, "run", "spec.yaml", "--set", "b.command=sh show.sh")
	oneWord.Says(`no program "sh show.sh"`, "list")
}

// alive reports whether a process runs, and is no zombie.
func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

// endsSoon reports whether a process is gone within five seconds.
func endsSoon(pid int) bool {
	deadline := time.Now().Add(5 * time.Second)
	for alive(pid) && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
	}
	return !alive(pid)
}

func TestACommandsCheckpointSurvivesAndItsProcessesDoNot(t *testing.T) {
	d := NewDesk(t)
	// The command counts its attempts in its checkpoint. The first fails, and the fourth succeeds.
	// Those between start a child that ignores SIGTERM, and wait for it.
	d.Write("spec.yaml", `steps:
  a:
    uses: exec
    with:
      params: {dir: `+d.Dir+`}
      command:
        - sh
        - -c
        - |
          cd $LDFPG_CHECKPOINT
          mkdir -p deep
          : > deep/empty
          echo attempt >> deep/attempts
          case $(wc -l < deep/attempts) in
            *1) exit 1;;
            *4) cp deep/attempts $LDFPG_OUT; exit;;
          esac
          (trap '' TERM; exec sleep 600) &
          echo $! > $LDFPG_PARAM_DIR/child
          wait`)
	interrupt := func(p *Process) {
		p.Signal(syscall.SIGINT)
		p.Wait(Interrupted)
	}
	endings := []struct {
		attempt int
		end     func(*Process)
	}{
		{2, interrupt},
		{3, (*Process).Kill},
	}
	for _, ending := range endings {
		p := d.Start("run", "spec.yaml")
		p.UntilLines("child", 1)
		child := Must(strconv.Atoi(strings.TrimSpace(d.Read("child"))))(t)
		checkpoint := fmt.Sprintf(".ldfpg/store/checkpoints/*/*0%d-*", ending.attempt)
		p.Until("the checkpoint", func() bool { return len(d.Glob(checkpoint)) > 0 })
		Expect(t, "the child runs", alive(child))
		ending.end(p)
		Expect(t, "the child ends with the program", endsSoon(child))
		d.Remove("child")
	}
	trial := d.Run("run", "spec.yaml", "--json").Trial()
	Equal(t, "attempts", d.Lines(trial.Folder("a")+"/attempts"), 4)
}

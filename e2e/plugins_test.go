package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestACommandGetsItsInputsAndNoSecrets(t *testing.T) {
	d := newDesk(t)
	d.env = []string{"AWS_SECRET_ACCESS_KEY=" + SecretKey, "MY_URL=https://u:" + SecretKey + "@x", "HF_TOKEN=t", "ORDINARY=kept"}
	d.write("bin/show.sh", "#!/bin/sh\nenv > $LDFPG_OUT/env; echo \"$1\" > $LDFPG_OUT/argument; cat $LDFPG_IN_FIRST_ONE/metrics.json > $LDFPG_OUT/metrics.json\n")
	d.write("spec.yaml", `steps:
  a: {uses: probe, with: {value: 3}}
  b:
    uses: exec
    needs: {first-one: a}
    with: {command: [bin/show.sh, "$HOME; *"], files: [bin/show.sh], params: {n: 1.0, rate: 1e-3, big: 9007199254740993, list: [a, 2], word: "no"}}`)
	trial := d.run(0, "run", "spec.yaml", "--json", "--slots", "64").trials()[0]
	env := string(Read(t, trial.folder("b"), "env"))
	Mentions(t, env, "LDFPG_PARAM_N=1\n", "LDFPG_PARAM_RATE=0.001\n", "=9007199254740993\n", `LDFPG_PARAM_LIST=["a",2]`, "LDFPG_PARAM_WORD=no\n", "ORDINARY=kept", "LDFPG_CORES=1\n")
	Equal(t, "secrets", strings.Contains(env, SecretKey) || strings.Contains(env, "HF_TOKEN"), false)
	Equal(t, "the argument", string(Read(t, trial.folder("b"), "argument")), "$HOME; *\n")
	Equal(t, "metric", trial.Metrics["b.sum"], 3)

	d.write("bin/show.sh", "#!/bin/sh\nln -s /etc/hostname $LDFPG_OUT/link\n")
	Mentions(t, d.run(1, "run", "spec.yaml").stderr.String(), "link")
	Mentions(t, d.run(1, "run", "spec.yaml", "--set", "b.command=sh show.sh").stderr.String(), `no program "sh show.sh"`, "list")
}

func TestANamedSecretReachesItsCommandAndNothingThatIsStored(t *testing.T) {
	const password = "correct-horse"
	d := newDesk(t)
	d.env = []string{"DB_PASS=" + password, "MY_APIKEY=battery-staple"}
	d.write("spec.yaml", `steps:
  works: {uses: exec, with: {secrets: DB_PASS, command: [sh, -c, 'echo $DB_PASS; test ${#DB_PASS} = 13']}}
  fails: {uses: exec, retries: 0, needs: {x: works}, with: {secrets: DB_PASS, command: [sh, -c, 'echo refused $DB_PASS; exit 1']}}`)
	Mentions(t, d.run(1, "run", "spec.yaml").stderr.String(), "exit status 1: refused ***")
	Mentions(t, d.run(0, "logs", "spec", "fails").stdout.String(), "refused ***", "withheld", "MY_APIKEY")
	for path := range d.digests(".ldfpg") {
		Equal(t, path+" has the secret", strings.Contains(string(Read(t, path)), password), false)
	}
	d.env = []string{"DB_PASS=another-value"}
	Mentions(t, d.run(0, "plan", "spec.yaml").stdout.String(), "1 cached")
	d.env = nil
	Mentions(t, d.run(2, "run", "spec.yaml").stderr.String(), "DB_PASS, which is not set")
}

func TestACommandGetsQuotedTextAndOddNamesAgainFromTheResolvedSpec(t *testing.T) {
	d := newDesk(t)
	d.write("donn\xe9es/bin/show.sh", "echo $LDFPG_PARAM_A $LDFPG_PARAM_B $LDFPG_PARAM_C $LDFPG_PARAM_N > $LDFPG_OUT/got\n"+
		`echo '{"loss": 1}' > $LDFPG_OUT/metrics.json`)
	d.write("donn\xe9es/spec.yaml", `steps:
  a: {uses: exec, with: {command: [sh, bin/show.sh], files: bin/show.sh, params: {a: "1.10", n: 1.10}}}
outputs: {got: a/got}
sweep: {grid: {a.params.b: ["007"]}, objective: a.loss}`)
	d.run(0, "run", "donn\xe9es/spec.yaml", "--set", `a.params.c="1e3"`, "--out", "first")
	d.run(0, "run", "first/pipeline.yaml", "--store", "another", "--out", "second")
	for _, out := range []string{"first", "second"} {
		Equal(t, out, string(Read(t, d.path(out, "got"))), "1.10 007 1e3 1.1\n")
	}
}

func TestACommandsOddOutputIsReportedAtOnce(t *testing.T) {
	d := newDesk(t)
	d.write("spec.yaml", `steps:
  quoted: {uses: exec, with: {command: [sh, -c, 'echo ''{"loss": "1.5"}'' > $LDFPG_OUT/metrics.json']}}
  latin1: {uses: exec, retries: 0, timeout: 20s, with: {command: [sh, -c, 'ln -s a $LDFPG_OUT/$(printf "caf\351")']}}`)
	Mentions(t, d.run(1, "run", "spec.yaml").stderr.String(), `loss in its metrics.json is the text "1.5"`, "latin1 failed: the output caf? is a link")
}

func alive(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestACommandsCheckpointSurvivesAndItsProcessesDoNot(t *testing.T) {
	d := newDesk(t)
	d.write("spec.yaml", `steps:
  a:
    uses: exec
    with:
      params: {dir: `+d.dir+`}
      command:
        - sh
        - -c
        - |
          cd $LDFPG_CHECKPOINT; mkdir -p deep; : > deep/empty; echo try >> deep/tries
          case $(wc -l < deep/tries) in *1) exit 1;; *4) cp deep/tries $LDFPG_OUT; exit;; esac
          (trap '' TERM; exec sleep 600) &
          echo $! > $LDFPG_PARAM_DIR/child; wait`)
	for tries, end := range []func(p *process){
		func(p *process) { p.signal(syscall.SIGINT); p.wait(130) },
		(*process).kill,
	} {
		p := d.start("run", "spec.yaml")
		p.until("a child", func() bool { return lines(d.path("child")) == 1 })
		child := Must(strconv.Atoi(strings.TrimSpace(string(Read(t, d.path("child"))))))(t)
		p.until("the checkpoint", func() bool { return len(d.glob(".ldfpg/store/checkpoints/*/*0"+strconv.Itoa(tries+2)+"-*")) > 0 })
		Equal(t, "the child runs", alive(child), true)
		end(p)
		for limit := time.Now().Add(5 * time.Second); alive(child) && time.Now().Before(limit); {
			time.Sleep(10 * time.Millisecond)
		}
		Equal(t, "the child runs after the end", alive(child), false)
		OK(t, os.Remove(d.path("child")))
	}
	Equal(t, "tries", lines(filepath.Join(d.run(0, "run", "spec.yaml", "--json").trials()[0].folder("a"), "tries")), 4)
}

func example(t testing.TB, path string) string { return Must(filepath.Abs("../examples/" + path))(t) }

// buildOutside builds the Go example as a module of its own.
func buildOutside(t *testing.T) string {
	dir, root := t.TempDir(), Must(filepath.Abs(".."))(t)
	Write(t, dir, "main.go", strings.ReplaceAll(string(Read(t, example(t, "go-step/main.go"))), "github.com/ldfpg/ldfpg/examples/go-step", "example.org/plugin"))
	Write(t, dir, "gyration/gyration.go", Read(t, example(t, "go-step/gyration/gyration.go")))
	Write(t, dir, "go.sum", Read(t, root, "go.sum"))
	Write(t, dir, "go.mod", strings.Replace(string(Read(t, root, "go.mod")), "module github.com/ldfpg/ldfpg", "module example.org/plugin", 1)+
		"require github.com/ldfpg/ldfpg v0.0.0\nreplace github.com/ldfpg/ldfpg => "+strconv.Quote(root)+"\n")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", "plugin", ".")
	build.Dir = dir
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return filepath.Join(dir, "plugin")
}

func TestAGoPluginRunsInItsOwnBinaryAndOnItsOwnQueue(t *testing.T) {
	user := newDesk(t)
	author := &desk{TB: t, dir: user.dir, program: buildOutside(t)}
	Mentions(t, author.run(0, "steps", "gyration").stdout.String(), "atom", "CA", "the name of the atoms")
	demo := with([]string{"demo", "--json", "--out", "out"}, short...)
	Mentions(t, user.run(2, with(demo, "--recipe", example(t, "go-step/spec.yaml"))...).stderr.String(), `no step "gyration"`)

	p := user.start(with(demo, "--recipe", example(t, "own-worker/spec.yaml"))...)
	p.untilItSays("report     done")
	p.until("status names the queue", func() bool { return len(user.status("spec").Unserved) == 1 })
	worker := author.start("worker", "--queue", "compactness-lab", "--device", "cpu")
	served := p.wait(0).trials()[0].Metrics["compactness.radius"]
	worker.signal(syscall.SIGTERM)
	worker.wait(0)
	Tolerance{Abs: 0.5}.Check(t, "radius", served, 7)
	Equal(t, "in its own binary", author.run(0, with(demo, "--recipe", example(t, "go-step/spec.yaml"))...).trials()[0].Metrics["compactness.radius"], served)
}

func TestInteropTheOpenMMExampleLowersTheEnergy(t *testing.T) {
	d := newDesk(t)
	d.env = []string{"PATH=" + filepath.Dir(Env(t, "LDFPG_PYTHON")) + ":" + os.Getenv("PATH")}
	metrics := d.run(0, with(short, "demo", "--json", "--recipe", example(t, "exec-openmm/spec.yaml"), "--set", "energy.params.structures=2")...).trials()[0].Metrics
	t.Log(metrics["energy.kj_per_mol.generated"], metrics["energy.kj_per_mol.minimised"])
	Equal(t, "the energy falls below zero", metrics["energy.kj_per_mol.minimised"] < min(0, metrics["energy.kj_per_mol.generated"]), true)
	Mentions(t, string(Read(t, d.path("ldfpg-demo/minimised.pdb"))), " HA ", "ENDMDL")
}

func TestTheSchemaTakesEverySpecAndRefusesMistakes(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	OK(t, compiler.AddResource("schema.json", Must(jsonschema.UnmarshalJSON(strings.NewReader(newDesk(t).run(0, "schema").stdout.String())))(t)))
	schema := Must(compiler.Compile("schema.json"))(t)
	validate := func(text []byte) error {
		var spec any
		OK(t, yaml.Unmarshal(text, &spec))
		OK(t, json.Unmarshal(Must(json.Marshal(spec))(t), &spec))
		return schema.Validate(spec)
	}
	for _, pattern := range []string{"../pipelines/*.yaml", "../pipelines/scans/*.yaml", "../examples/*/spec.yaml"} {
		for _, path := range Must(filepath.Glob(pattern))(t) {
			if err := validate(Read(t, path)); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
	Refused(t, validate([]byte("{extends: tuned, steps: {encoder: {with: {latnet: 4}}}}")), "latnet")
	Refused(t, validate([]byte("{steps: {a: {uses: ddpm, with: {network: unet, batch: -1}}}}")), "mlp_v2", "minimum")
}

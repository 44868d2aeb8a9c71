package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// buildOutside builds the Go example as a module of its own, and returns the program's path.
func buildOutside(t *testing.T) string {
	const (
		ours   = "github.com/ldfpg/ldfpg"
		theirs = "example.org/plugin"
	)
	repository := &Desk{TB: t, Dir: InRepository(t, ".")}
	plugin := NewDesk(t)

	main := repository.Read("examples/go-step/main.go")
	plugin.Write("main.go", strings.ReplaceAll(main, ours+"/examples/go-step", theirs))
	plugin.Write("gyration/gyration.go", repository.Read("examples/go-step/gyration/gyration.go"))

	// With the same requirements as the repository, the build needs no download.
	goMod := strings.Replace(repository.Read("go.mod"), "module "+ours, "module "+theirs, 1)
	goMod += fmt.Sprintf("require %[1]s v0.0.0\nreplace %[1]s => %[2]q\n", ours, repository.Dir)
	plugin.Write("go.mod", goMod)
	plugin.Write("go.sum", repository.Read("go.sum"))

	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", "plugin", ".")
	build.Dir = plugin.Dir
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return plugin.Path("plugin")
}

func TestAGoPluginRunsInItsOwnBinaryAndOnItsOwnQueue(t *testing.T) {
	user := NewDesk(t)
	author := &Desk{TB: t, Dir: user.Dir, Program: buildOutside(t)}
	author.Run("steps", "gyration").Prints("atom", "CA", "the name of the atoms")

	demo := Args{"demo", "--json", "--out", "out"}.With(Short...)
	inOneBinary := demo.With("--recipe", InRepository(t, "examples/go-step/spec.yaml"))
	onItsOwnQueue := demo.With("--recipe", InRepository(t, "examples/own-worker/spec.yaml"))
	user.Exits(BadInput, inOneBinary...).Says(`no step "gyration"`)

	p := user.Start(onItsOwnQueue...)
	p.UntilItSays("report     done")
	p.Until("status names the queue", func() bool { return len(user.Status("spec").Unserved) == 1 })
	worker := author.Start("worker", "--queue", "compactness-lab", "--device", "cpu")
	radius := p.Wait(Success).Trial().Metrics["compactness.radius"]
	worker.Signal(syscall.SIGTERM)
	worker.Wait(Success)
	Tolerance{Abs: 0.5}.Check(t, "radius", radius, 7)

	trial := author.Run(inOneBinary...).Trial()
	Equal(t, "the radius in its own binary", trial.Metrics["compactness.radius"], radius)
}

func TestTheSchemaTakesEverySpecAndRefusesMistakes(t *testing.T) {
	printed := NewDesk(t).Run("schema").Stdout()
	document := Must(jsonschema.UnmarshalJSON(strings.NewReader(printed)))(t)
	compiler := jsonschema.NewCompiler()
	OK(t, compiler.AddResource("schema.json", document))
	schema := Must(compiler.Compile("schema.json"))(t)
	validate := func(text string) error {
		var spec any
		OK(t, yaml.Unmarshal([]byte(text), &spec))
		// The validator takes only the types that come from JSON.
		asJSON := Must(json.Marshal(spec))(t)
		OK(t, json.Unmarshal(asJSON, &spec))
		return schema.Validate(spec)
	}

	repository := &Desk{TB: t, Dir: InRepository(t, ".")}
	patterns := []string{"pipelines/*.yaml", "pipelines/scans/*.yaml", "examples/*/spec.yaml"}
	for _, pattern := range patterns {
		paths := repository.Glob(pattern)
		Expect(t, "there are specs at "+pattern, len(paths) > 0)
		for _, path := range paths {
			if err := validate(repository.Read(path)); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
	Refused(t, validate("{extends: tuned, steps: {encoder: {with: {latnet: 4}}}}"), "latnet")
	badValues := "{steps: {a: {uses: ddpm, with: {network: unet, batch: -1}}}}"
	Refused(t, validate(badValues), "mlp_v2", "minimum")
}

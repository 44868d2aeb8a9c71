package compile

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"github.com/ldfpg/ldfpg/internal/plan"
	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/internal/store/digest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/step"
)

type ligand struct {
	File   step.File   `json:"file"`
	Poses  []step.File `json:"poses"`
	Script step.File   `json:"script" key:"names"`
	Charge int         `json:"charge"`
	// Origin only looks like a file.
	Origin struct {
		Path   string `json:"path"`
		SHA256 string `json:"sha256"`
	} `json:"origin"`
}

type fragment struct {
	File  *step.File `json:"file"`
	Parts []fragment `json:"parts"`
}

type dockParams struct {
	Ligand   ligand               `json:"ligand"`
	Others   []ligand             `json:"others"`
	ByName   map[string]step.File `json:"by_name"`
	Optional *step.File           `json:"optional"`
	Groups   [][]step.File        `json:"groups"`
	Tree     fragment             `json:"tree"`
	Scripts  []step.File          `json:"scripts" key:"names"`
}

// dock plans and runs a step with files at every depth.
type dock struct {
	t        *testing.T
	options  Options
	dir      string
	received dockParams // by the last run
}

func newDock(t *testing.T, folder string) *dock {
	d := &dock{t: t, dir: filepath.Join(t.TempDir(), folder)}
	receive := func(_ context.Context, _ *step.Job, params dockParams) error {
		d.received = params
		return nil
	}
	d.options = withSteps(step.Define(step.Info{Name: "dock"}, dockParams{}, receive))
	Write(t, d.dir, "one.sdf", "1")
	Write(t, d.dir, "copy.sdf", "1")
	Write(t, d.dir, "two.sdf", "2")
	Write(t, d.dir, "lib/three.sdf", "3")
	return d
}

// plan returns the plan of the step under the label a, with some settings and more lines of the spec.
func (d *dock) plan(with, rest string) *plan.Plan {
	return buildStored(d.t, d.options, d.dir, "steps: {a: {uses: dock, with: {"+with+"}}}\n"+rest)
}

// run returns the parameters that the step gets for a stage.
func (d *dock) run(stage *plan.Stage) dockParams {
	params := stage.Encode(func(file step.File) any { return file })
	OK(d.t, d.options.Steps["dock"].Run(d.t.Context(), nil, params))
	return d.received
}

// checkResolved checks that a plan's pipeline.yaml gives the same key from another folder, and
// returns it.
func (d *dock) checkResolved(p *plan.Plan) string {
	text := resolveFirst(d.t, p, d.options.Steps)
	again := buildStored(d.t, d.options, d.t.TempDir(), text)
	Equal(d.t, "the key of\n"+text, keyOf(again, "a"), keyOf(p, "a"))
	return text
}

func (d *dock) schema() *jsonschema.Schema {
	schema := Must(spec.Schema(d.options.Steps, testRecipes))(d.t)
	compiler := jsonschema.NewCompiler()
	OK(d.t, compiler.AddResource("schema.json", asStored(schema)))
	return Must(compiler.Compile("schema.json"))(d.t)
}

func filesForWorkers(p *plan.Plan) []step.File {
	return p.UserFiles(func(*plan.Template) bool { return true })
}

func TestAFileCountsAtAnyDepth(t *testing.T) {
	d := newDock(t, "work")
	schema := d.schema()
	one := step.File{Path: filepath.Join(d.dir, "one.sdf"), Name: "one.sdf", SHA256: digest.Of([]byte("1"))}

	// check takes settings with %s for a file's name, and the place where the step finds that file.
	check := func(format string, fileIn func(dockParams) step.File) {
		planWith := func(name string) *plan.Plan { return d.plan(fmt.Sprintf(format, name), "") }
		key := func(name string) string { return keyOf(planWith(name), "a") }
		Equal(t, format+": keys of two contents", distinct(key("one.sdf"), key("copy.sdf"), key("two.sdf")), 2)

		p := planWith("on*.sdf")
		checkSame(t, format+": for workers", filesForWorkers(p), []step.File{one})
		params := d.run(stageOf(p, "a"))
		checkSame(t, format+": for the step", fileIn(params), one)

		var resolved any
		OK(t, yaml.Unmarshal([]byte(d.checkResolved(p)), &resolved))
		OK(t, schema.Validate(asStored(resolved)))
	}
	check("ligand: {file: %s, origin: {path: x, sha256: y}}",
		func(p dockParams) step.File { return p.Ligand.File })
	check("ligand: {poses: %s}", func(p dockParams) step.File { return p.Ligand.Poses[0] })
	check("others: [{charge: 1}, {file: %s}]", func(p dockParams) step.File { return p.Others[1].File })
	check("by_name: {atp: %s}", func(p dockParams) step.File { return p.ByName["atp"] })
	check("optional: %s", func(p dockParams) step.File { return *p.Optional })
	check("groups: [[], [%s]]", func(p dockParams) step.File { return p.Groups[1][0] })
	check("tree: {parts: [{parts: [{file: %s}]}]}",
		func(p dockParams) step.File { return *p.Tree.Parts[0].Parts[0].File })
}

func TestANestedFileCanBeSweptAndKeyedByName(t *testing.T) {
	d := newDock(t, "work")
	p := d.plan("ligand: {charge: 2}", "sweep: {grid: {a.ligand.file: [one.sdf, two.sdf, copy.sdf]}}")
	results := trialsOf(t, p)
	Equal(t, "stages", len(results.Stages()), 2)
	Equal(t, "files for workers", len(filesForWorkers(p)), 3)

	second := results.ByNumber()[1]
	Equal(t, "shown", plan.Describe(second.Params), "a.ligand.file=two.sdf")
	received := d.run(second.Stage("a").Stage).Ligand
	Equal(t, "the step's file", received.File.Name, "two.sdf")
	Equal(t, "the setting beside it", received.Charge, 2)

	byName := d.plan("", "sweep: {grid: {a.ligand.script: [one.sdf, copy.sdf]}}")
	Equal(t, "stages by name", len(trialsOf(t, byName).Stages()), 2)
	d.checkResolved(d.plan("ligand: {script: lib/three.sdf}, scripts: [one.sdf, lib/three.sdf]", ""))
}

func TestAPatternForOneFileMustMatchOne(t *testing.T) {
	d := newDock(t, "work")
	_, err := buildWith(t, d.options, d.dir, "steps: {a: {uses: dock}}", "a.optional="+d.dir+"/*.sdf")
	checkBadInput(t, err, "matches 3 files, where one is needed")
}

func TestPathsKeepBytesThatAreNotUTF8(t *testing.T) {
	d := newDock(t, "donn\xe9es")
	paths := []string{Write(t, d.dir, "\xe8/\xe8.py", "same"), Write(t, d.dir, "\xe9/\xe9.py", "same")}
	p := d.plan(`scripts: "**/*.py", ligand: {file: one.sdf}`, "")
	for _, file := range filesForWorkers(p) {
		OK(t, artifacts.CheckUnchanged(file))
	}
	received := d.run(stageOf(p, "a"))
	checkSame(t, "paths in a list", step.Paths(received.Scripts), paths)
	Equal(t, "a nested path", received.Ligand.File.Path, filepath.Join(d.dir, "one.sdf"))
	d.checkResolved(p)

	// This is how fit passes its arguments.
	var keys []string
	for _, path := range paths {
		s := Must(spec.Load(Write(t, d.dir, "spec.yaml", "steps: {a: {uses: dock}}"), testRecipes))(t)
		OK(t, s.Give("FILE", "a.scripts", []string{path}))
		built := Must(Build(t.Context(), s, d.options))(t)
		stage := stageOf(throughStore(t, built), "a")
		Equal(t, "an argument", d.run(stage).Scripts[0].Path, path)
		keys = append(keys, stage.Key)
	}
	Equal(t, "keys of two names", distinct(keys...), 2)

	var read step.File
	OK(t, json.Unmarshal([]byte(`{"path": "/données/50%\\e9.xtc"}`), &read))
	Equal(t, "a path in UTF-8", read.Path, `/données/50%\e9.xtc`)
}

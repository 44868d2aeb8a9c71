package plan

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"github.com/ldfpg/ldfpg/internal/spec"
	"github.com/ldfpg/ldfpg/internal/store"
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

// dock plans a step with files at every depth, and gives the parameters that the step would run with.
type dock struct {
	*testing.T
	Setting
	dir string
	got dockParams
}

func newDock(t *testing.T, folder string) *dock {
	d := &dock{T: t, dir: filepath.Join(t.TempDir(), folder)}
	d.Setting = withSteps(step.Define(step.Info{Name: "dock"}, dockParams{}, func(_ context.Context, _ *step.Job, p dockParams) error {
		d.got = p
		return nil
	}))
	for name, content := range map[string]string{"one.sdf": "1", "copy.sdf": "1", "two.sdf": "2", "lib/three.sdf": "3"} {
		Write(t, d.dir, name, content)
	}
	return d
}

func (d *dock) plan(with, rest string) *Plan {
	return planIn(d.T, d.Setting, d.dir, "steps: {a: {uses: dock, with: {"+with+"}}}\n"+rest)
}

func (d *dock) run(stage *Stage) dockParams {
	OK(d, d.Steps["dock"].Run(d.Context(), nil, stage.Encode(func(f step.File) any { return f })))
	return d.got
}

// resolved returns the pipeline.yaml of a plan, having checked that it gives the same key from another folder.
func (d *dock) resolved(p *Plan) []byte {
	text := Must(p.Resolved(planned(d, p).Trials[0], d.Steps))(d)
	Equal(d, "the key of\n"+string(text), stageOf(planIn(d.T, d.Setting, d.TempDir(), string(text)), "a").Key, stageOf(p, "a").Key)
	return text
}

func everyStep(*Template) bool { return true }

func TestAFileCountsAtAnyDepth(t *testing.T) {
	d := newDock(t, "work")
	compiler := jsonschema.NewCompiler()
	OK(t, compiler.AddResource("schema.json", plain(Must(spec.Schema(d.Steps, testRecipes))(t))))
	schema := Must(compiler.Compile("schema.json"))(t)
	one := step.File{Path: filepath.Join(d.dir, "one.sdf"), Name: "one.sdf", SHA256: store.Digest([]byte("1"))}
	for with, part := range map[string]func(dockParams) step.File{
		"ligand: {file: %s, origin: {path: x, sha256: y}}": func(p dockParams) step.File { return p.Ligand.File },
		"ligand: {poses: %s}":                              func(p dockParams) step.File { return p.Ligand.Poses[0] },
		"others: [{charge: 1}, {file: %s}]":                func(p dockParams) step.File { return p.Others[1].File },
		"by_name: {atp: %s}":                               func(p dockParams) step.File { return p.ByName["atp"] },
		"optional: %s":                                     func(p dockParams) step.File { return *p.Optional },
		"groups: [[], [%s]]":                               func(p dockParams) step.File { return p.Groups[1][0] },
		"tree: {parts: [{parts: [{file: %s}]}]}":           func(p dockParams) step.File { return *p.Tree.Parts[0].Parts[0].File },
	} {
		key := func(name string) string { return stageOf(d.plan(fmt.Sprintf(with, name), ""), "a").Key }
		Equal(t, with+": keys of two contents", distinct(key("one.sdf"), key("copy.sdf"), key("two.sdf")), 2)
		p := d.plan(fmt.Sprintf(with, "on*.sdf"), "")
		Equal(t, with+": for workers", p.UserFiles(everyStep), []step.File{one})
		Equal(t, with+": for the step", part(d.run(stageOf(p, "a"))), one)
		var written any
		OK(t, yaml.Unmarshal(d.resolved(p), &written))
		OK(t, schema.Validate(plain(written)))
	}
}

func TestANestedFileCanBeSweptAndKeyedByName(t *testing.T) {
	d := newDock(t, "work")
	p := d.plan("ligand: {charge: 2}", "sweep: {grid: {a.ligand.file: [one.sdf, two.sdf, copy.sdf]}}")
	results := planned(t, p)
	Equal(t, "stages", len(results.Stages()), 2)
	Equal(t, "files for workers", len(p.UserFiles(everyStep)), 3)
	second := results.ByNumber()[1]
	Equal(t, "shown", Describe(second.Params), "a.ligand.file=two.sdf")
	got := d.run(second.Stage("a").Stage).Ligand
	Equal(t, "for the step", fmt.Sprint(got.File.Name, got.Charge), "two.sdf2")
	Equal(t, "stages by name", len(planned(t, d.plan("", "sweep: {grid: {a.ligand.script: [one.sdf, copy.sdf]}}")).Stages()), 2)
	d.resolved(d.plan("ligand: {script: lib/three.sdf}, scripts: [one.sdf, lib/three.sdf]", ""))
}

func TestPathsKeepBytesThatAreNotUTF8(t *testing.T) {
	d := newDock(t, "donn\xe9es")
	paths := []string{Write(t, d.dir, "\xe8/\xe8.py", "same"), Write(t, d.dir, "\xe9/\xe9.py", "same")}
	p := d.plan(`scripts: "**/*.py", ligand: {file: one.sdf}`, "")
	for _, f := range p.UserFiles(everyStep) {
		OK(t, store.CheckUnchanged(f))
	}
	got := d.run(stageOf(p, "a"))
	Equal(t, "paths", step.Paths(append(got.Scripts, got.Ligand.File)), append(paths, filepath.Join(d.dir, "one.sdf")))
	d.resolved(p)

	// This is how fit passes its arguments.
	var keys []string
	for _, path := range paths {
		s := Must(spec.Load(Write(t, d.dir, "spec.yaml", "steps: {a: {uses: dock}}"), testRecipes))(t)
		OK(t, s.Give("FILE", "a.scripts", []string{path}))
		stage := stageOf(stored(t, Must(Build(t.Context(), s, d.Setting))(t)), "a")
		Equal(t, "an argument", d.run(stage).Scripts[0].Path, path)
		keys = append(keys, stage.Key)
	}
	Equal(t, "keys of two names", distinct(keys...), 2)

	var read step.File
	OK(t, json.Unmarshal([]byte(`{"path": "/données/50%\\e9.xtc"}`), &read))
	Equal(t, "a path in UTF-8", read.Path, `/données/50%\e9.xtc`)
}

func TestTwoStarsMatchFoldersAtAnyDepth(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "runs {a,b} [1]")
	for _, name := range []string{"md/run.xtc", "md/r10/run.xtc", "md/r2/{c}/run.xtc", "md/.ldfpg/run.xtc", "md/._run.xtc", "../far/run.xtc"} {
		Write(t, dir, name, name)
	}
	for link, target := range map[string]string{"md/r2/up": "..", "md/recent": "r2", "md/scratch": "../../far"} {
		OK(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	matches := func(pattern string) string {
		var names []string
		for _, f := range stageOf(Must(build(t, dir, `steps: {a: {uses: source, with: {files: "`+pattern+`"}}}`))(t), "a").UserFiles() {
			names = append(names, f.Name)
		}
		return strings.Join(names, " ")
	}
	for _, pattern := range []string{"md/**/run.xtc", "**/*.xtc", "md/**", "m*/**/**/*.xtc"} {
		Equal(t, pattern, matches(pattern), "md/r2/{c}/run.xtc md/r10/run.xtc md/run.xtc md/scratch/run.xtc")
	}
	Equal(t, "braces", matches("**/{c}/*.xtc"), "md/r2/{c}/run.xtc")
	for pattern, want := range map[string]string{
		"md/**.xtc": "stand alone", "**/*.dcd": "matches no file", "none/**": "matches no file", "md/run.xtc,md/r10/run.xtc": "brackets",
	} {
		_, err := build(t, dir, `steps: {a: {uses: source, with: {files: "`+pattern+`"}}}`)
		Refused(t, err, "spec.yaml:1:", want)
	}
}

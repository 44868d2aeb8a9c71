package spec

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestFaultsOfTheTextNameThePlaceAndTheRemedy(t *testing.T) {
	checkRefusals(t,
		refuse("", "spec.yaml: the spec has no steps", "extends: tuned"),
		refuse("[a, b]", "spec.yaml:1:1", "must be a mapping", "check the indentation"),
		refuse("name: x\nsteps: {a: [}", "spec.yaml:1", "not valid YAML", "brackets"),
		refuse("steps:\n\ta: {uses: any}", "spec.yaml:2", "tab", "use spaces"),
		refuse("name: x\nextends:\u00a0base\nsteps: {}", "spec.yaml:2", "no-break", "type a plain space"),
		refuse("extends: base\n---\nname: b", "spec.yaml:2:1", "second YAML document", "remove the ---"),
		refuse("steps: {a: {uses: any}}\nsteps: {}", "spec.yaml:2:1", "twice, first on line 1", "remove one"),
		refuse("extends: base\nstep: {}", "spec.yaml:2:1", `did you mean "steps"?`),
		refuse("extends: base\ncolour: 1", "spec.yaml:2:1", "choose from extends, name, outputs, steps, sweep"),
		refuse("extends: base\nname: [x]", "spec.yaml:2:7", "name must be text, not a list"),
	)
}

func TestAllFaultsAreKeptWithWhatCouldBeRead(t *testing.T) {
	const text = "extends: base\nstep: 1\nsteps: {a: {retries: many}, c: {uses: any, queue: [x]}}"
	s := Must(Load(Write(t, t.TempDir(), "spec.yaml", text), testRecipes))(t)
	checkBadInput(t, s.Faults, ":2:1", ":3:22", ":3:51")
	checkSame(t, "labels", s.Labels(), []string{"a", "b", "c"})
}

func TestHarmlessOdditiesOfTheTextPass(t *testing.T) {
	for _, text := range []string{
		"\ufeffextends: base\r\nname: x\r\n",
		"---\nextends: base\n---\n",
		"extends: base\nsteps:\noutputs:\nsweep:\n",
		"extends: base\nx-anything: [1, {a: b}]",
	} {
		checkSame(t, text, mustLoad(t, text).Labels(), []string{"a", "b"})
	}
}

func TestExtendsIsRelativeToTheFileThatSaysIt(t *testing.T) {
	dir := t.TempDir()
	grandparent := Write(t, dir, "shared/deep/root.yaml", "extends: base\nsteps: {a: {with: {file: x}}}")
	parent := Write(t, dir, "shared/parent.yaml", "extends: deep/root.yaml\nname: parent")
	s := Must(load(t, dir, "steps: {a: {with: {file: y}}}\nextends: shared/parent.yaml"))(t)

	checkSame(t, "files", s.Files, []string{filepath.Join(dir, "spec.yaml"), parent, grandparent})
	Equal(t, "the name, which is not inherited", s.Name, "spec")
	a := s.Find("a")
	checkSame(t, "settings", flatten(a).Settings, []string{"rate=1", "file=x", "file=y"})
	Equal(t, "the folder of an inherited path", a.Settings[1].Value.Dir(), filepath.Dir(grandparent))
	Equal(t, "the folder of its own path", a.Settings[2].Value.Dir(), dir)
}

func TestARecipeIsLoadedByItsName(t *testing.T) {
	checkSame(t, "recipes", Recipes(testRecipes), []string{"base"})
	s := Must(Load("base", testRecipes))(t)
	Equal(t, "name", s.Name, "base")
	Equal(t, "files", len(s.Files), 0)
	checkBadInput(t, s.Find("b").Uses.Errorf("wrong"), "recipe base:4:13: wrong")
}

func TestAMessagePrefersTheUsersLineToARecipes(t *testing.T) {
	s := mustLoad(t, "extends: base\nsteps: {c: {uses: any}}")
	inRecipe := s.Find("a").Uses
	own := s.Find("c").Uses
	Equal(t, "from the recipe", inRecipe.Nearest(own).Text(), "any")
	Equal(t, "from the user's file", own.Nearest(inRecipe).Text(), "any")
	Equal(t, "without another", inRecipe.Nearest(Node{}).Text(), "source")
}

func TestFaultsOfExtends(t *testing.T) {
	checkRefusals(t,
		refuse("extends: bass", "spec.yaml:1:10", "neither a file nor a recipe", `did you mean "base"?`),
		refuse("extends: [base]", "spec.yaml:1:10", "extends must be text"),
		refuse("extends: spec.yaml", "spec.yaml:1:10", "circle", "remove one extends"),
	)
	dir := t.TempDir()
	Write(t, dir, "parent.yaml", "extends: base\n\nnmae: x")
	_, err := load(t, dir, "extends: parent.yaml")
	checkBadInput(t, err, "parent.yaml:3:1")
}

func TestAChainOfExtendsHasALimit(t *testing.T) {
	dir := t.TempDir()
	Write(t, dir, "1.yaml", "steps: {a: {uses: any}}")
	for length := 2; length <= MaxExtends+1; length++ {
		Write(t, dir, fmt.Sprintf("%d.yaml", length), fmt.Sprintf("extends: %d.yaml", length-1))
	}
	loadChain := func(length int) error {
		_, err := Load(filepath.Join(dir, fmt.Sprintf("%d.yaml", length)), testRecipes)
		return err
	}
	OK(t, loadChain(MaxExtends))
	checkBadInput(t, loadChain(MaxExtends+1), "more than 16 deep")
}

func TestLimitsOfSize(t *testing.T) {
	// Each line has ten aliases of the line before.
	bomb := "x-0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		aliases := strings.Repeat(fmt.Sprintf("*a%d, ", i), 10)
		bomb += fmt.Sprintf("x-%d: &a%[1]d [%s]\n", i+1, aliases)
	}
	nested := func(depth int) string {
		return "extends: base\nx-deep: " + strings.Repeat("[", depth) + strings.Repeat("]", depth)
	}
	padded := func(size int) string {
		const start = "extends: base\n"
		return start + strings.Repeat("#", size-len(start))
	}
	repeatedText := "x-a: [&a " + strings.Repeat("x", 1<<20) + strings.Repeat(", *a", 16) + "]"

	mustLoad(t, nested(MaxNesting))
	mustLoad(t, padded(MaxBytes))
	checkRefusals(t,
		refuse(nested(MaxNesting+1), "spec.yaml:2:", "nest deeper than the limit of 32"),
		refuse("x-a: &a [*a]", "spec.yaml:1:", "nest deeper", "alias within its own anchor"),
		refuse(padded(MaxBytes+1), "spec.yaml is larger than the limit of 8 MiB"),
		refuse(bomb, "2000000 values", "use fewer aliases"),
		refuse(repeatedText, "16 MiB of text", "put long values in files"),
	)
}

func TestANumberWithACommaIsNotTakenForTwo(t *testing.T) {
	for _, value := range []string{
		"[1,000, 2,000]", "[10,000]", "[1,000,2,000]", "[500, 1,500]", "[1,250,500.5, 2]", "[0,05]",
		"[0,5, 1]", "[1,5, 2,5]", "[-1,000]", "{n: 1,500}", "{n: 0,5, m: 2}", "[{n: [é, 2,000]}]",
	} {
		inSweep := "extends: base\nsweep:\n  points:\n    - a.extra.p: " + value
		checkRefusals(t, refuse(inSweep, "spec.yaml:4:", "no comma"))
		checkBadInput(t, new(Spec).Set("a.extra.p="+value), "--set", "no comma")
	}
	for _, value := range []string{
		"[1,2,3]", "[100,200,300]", "[0,100]", "[001,002,010]", "[1, 000]", "[32,64,128, 256]",
		"[0.1,0.05]", "[[1,20], [2,30]]", "['1,000']", "{1: 2,3: 4}", "[1000,2000, 3000]",
	} {
		OK(t, new(Spec).Set("a.extra.p="+value))
	}
}

func TestLocate(t *testing.T) {
	t.Setenv("HOME", "/home/ada")
	Equal(t, "relative", Locate("/specs", "../md/run.xtc"), "/md/run.xtc")
	Equal(t, "absolute", Locate("/specs", "/md/run.xtc"), "/md/run.xtc")
	Equal(t, "in the home folder", Locate("/specs", "~/run.xtc"), "/home/ada/run.xtc")
}

func TestDecodeTakesYAMLOrAFileOfIt(t *testing.T) {
	type variable struct {
		Kind  string `json:"kind" oneof:"distance angle"`
		Atoms []int  `json:"atoms"`
	}
	const text = "{kind: angle, atoms: [1, 2]}"
	want := variable{Kind: "angle", Atoms: []int{1, 2}}
	file := Write(t, t.TempDir(), "v.yml", text)
	checkSame(t, "from text", Must(Decode[variable]("--variable", text))(t), want)
	checkSame(t, "from a file", Must(Decode[variable]("--variable", file))(t), want)

	_, err := Decode[variable]("--variable", "{kind: angel}")
	checkBadInput(t, err, "--variable: it.kind", `did you mean "angle"?`)
	_, err = Decode[variable]("--variable", Write(t, t.TempDir(), "v.yaml", "kind: angle\natom: 1"))
	checkBadInput(t, err, "v.yaml:2:1", `did you mean "atoms"?`)
	_, err = Decode[variable]("--variable", filepath.Join(t.TempDir(), "none.yaml"))
	checkBadInput(t, err, "--variable", "no such file")
}

func TestSuggest(t *testing.T) {
	known := []string{"latent", "learning_rate"}
	Equal(t, "a typo", Suggest("latnet", known), `did you mean "latent"?`)
	Equal(t, "capitals", Suggest("LATENT", known), `did you mean "latent"?`)
	Equal(t, "nothing like it", Suggest("width", known), "choose from latent, learning_rate")
	Equal(t, "nothing known", Suggest("width", nil), "remove it")
}

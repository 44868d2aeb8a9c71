package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/step"
)

// Load reads a spec from a file or, if the name is that of one, from the built-in recipes. It
// returns an error only if there is nothing to plan. Other faults are in the spec's Faults.
func Load(name string, recipes fs.FS) (*Spec, error) {
	s := &Spec{}
	l := loader{recipes: recipes, spec: s}
	if err := l.load(name, ".", step.BadInput); err != nil {
		return nil, err
	}
	if len(s.Templates) > 0 {
		return s, nil
	}
	if s.Faults != nil {
		return nil, s.Faults
	}
	return nil, step.BadInput(`%s: the spec has no steps; add steps, or a line such as "extends: tuned"`, name)
}

// Recipes returns the names of the built-in recipes.
func Recipes(recipes fs.FS) []string {
	names, _ := fs.Glob(recipes, "*.yaml") // It fails only on a bad pattern.
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".yaml")
	}
	return names
}

// loader merges a spec and those that it extends.
type loader struct {
	recipes fs.FS
	spec    *Spec
	chain   []string // the documents so far, each of which extends the next
}

// load merges in what the named document extends, and then the document itself. errorf reports a
// fault of the name, at the place where the name was given.
func (l *loader) load(name, dir string, errorf func(format string, args ...any) error) error {
	text, from, err := l.read(name, dir)
	if errors.Is(err, fs.ErrNotExist) {
		remedy := Suggest(name, Recipes(l.recipes))
		return errorf("%s is neither a file nor a recipe; check the path, or %s", name, remedy)
	}
	if err != nil {
		return errorf("%v", err)
	}
	isCircle := slices.Contains(l.chain, from.name)
	l.chain = append(l.chain, from.name)
	if isCircle || len(l.chain) > MaxExtends {
		return errorf("the specs extend each other in a circle, or more than %d deep: %s; remove one extends",
			MaxExtends, strings.Join(l.chain, " > "))
	}

	root, err := parse(text, from)
	if err != nil {
		return err
	}
	if err := root.check(&l.spec.size); err != nil {
		return err
	}
	if err := l.loadBase(root); err != nil {
		return err
	}
	l.spec.Name = defaultName(name)
	faults := specKeys.read(root, "a spec", l.spec)
	l.spec.Faults = errors.Join(l.spec.Faults, faults)
	return nil
}

// loadBase merges in what a document extends, if anything.
func (l *loader) loadBase(root Node) error {
	base := field{name: extendsKey}
	// Whatever is wrong with the mapping itself is reported when all its keys are read.
	_ = root.each("a spec", func(key, value Node) error {
		if key.Text() == extendsKey {
			base.Node = value
		}
		return nil
	})
	if !base.Given() {
		return nil
	}
	if err := base.checkText(); err != nil {
		return err
	}
	return l.load(base.Text(), base.Dir(), base.Errorf)
}

// defaultName returns the name of a spec that gives none: its file's, without the extension.
func defaultName(path string) string {
	name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	return strings.ToValidUTF8(name, "_")
}

// read returns the recipe with a name or, if there is none, the file.
func (l *loader) read(name, dir string) ([]byte, *source, error) {
	if text, err := fs.ReadFile(l.recipes, name+".yaml"); err == nil {
		return text, &source{name: "recipe " + name, dir: ".", hasLines: true, isRecipe: true}, nil
	}
	path := Locate(dir, name)
	l.spec.Files = append(l.spec.Files, path)
	return readFile(path)
}

func readFile(path string) ([]byte, *source, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if err != nil {
		return nil, nil, err
	}
	if len(text) > MaxBytes {
		return nil, nil, fmt.Errorf(
			"%s is larger than the limit of %d MiB for a spec; check that it is the right file",
			path, MaxBytes>>20)
	}
	return text, &source{name: path, dir: filepath.Dir(path), hasLines: true}, nil
}

// Locate returns the path that a name in a spec stands for. dir is the spec's folder.
func Locate(dir, name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

// Decode reads the value of a flag, which is YAML or the path of a file of it, into a struct of
// parameters.
func Decode[T any](flag, text string) (T, error) {
	var decoded T
	root, err := parseFlag(flag, text)
	if err != nil {
		return decoded, err
	}
	if err := root.check(&Size{}); err != nil {
		return decoded, err
	}
	value, err := root.Value("it", step.Param{Type: reflect.TypeFor[T]()})
	if err != nil {
		return decoded, err
	}
	// A step's parameters reach their struct through JSON too.
	encoded, err := json.Marshal(value)
	if err != nil {
		return decoded, err
	}
	err = json.Unmarshal(encoded, &decoded)
	return decoded, err
}

func parseFlag(flag, text string) (Node, error) {
	extension := filepath.Ext(text)
	if extension != ".yaml" && extension != ".yml" {
		return parse([]byte(text), flagSource(flag))
	}
	content, from, err := readFile(Locate(".", text))
	if err != nil {
		return Node{}, step.BadInput("%s: %w", flag, err)
	}
	return parse(content, from)
}

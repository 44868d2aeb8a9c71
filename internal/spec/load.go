package spec

import (
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/ldfpg/ldfpg/step"
)

// Load reads a spec from a file or, if the name is that of one, from the built-in recipes.
func Load(name string, recipes fs.FS) (*Spec, error) {
	l := loader{recipes: recipes, spec: &Spec{}}
	if err := l.load(name, ".", step.BadInput); err != nil {
		return nil, err
	}
	if len(l.spec.Steps) == 0 && l.spec.Faults != nil {
		return nil, l.spec.Faults
	}
	if len(l.spec.Steps) == 0 {
		return nil, step.BadInput("%s: the spec has no steps; add steps, or a line such as \"extends: tuned\"", name)
	}
	return l.spec, nil
}

// Decode reads the value of a flag, which is YAML or the path of a file of it, into a struct of parameters.
func Decode[T any](flag, text string) (value T, err error) {
	content, from := []byte(text), &source{name: flag, dir: "."}
	if extension := filepath.Ext(text); extension == ".yaml" || extension == ".yml" {
		if content, from, err = (&loader{recipes: embed.FS{}, spec: &Spec{}}).read(text, "."); err != nil {
			return value, step.BadInput("%s: %w", flag, err)
		}
	}
	root, err := parse(content, from)
	if err != nil {
		return value, err
	}
	if err := root.check(&Size{}); err != nil {
		return value, err
	}
	plain, err := root.Value("it", step.Param{Type: reflect.TypeFor[T]()})
	if err != nil {
		return value, err
	}
	if content, err = json.Marshal(plain); err == nil {
		err = json.Unmarshal(content, &value)
	}
	return value, err
}

// Recipes returns the names of the built-in recipes.
func Recipes(recipes fs.FS) []string {
	names, _ := fs.Glob(recipes, "*.yaml") // fails only on a bad pattern
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".yaml")
	}
	return names
}

type loader struct {
	recipes fs.FS
	spec    *Spec
	chain   []string
}

// load merges in what the named spec extends, and then the spec itself.
func (l *loader) load(name, dir string, fail func(format string, args ...any) error) error {
	text, from, err := l.read(name, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return fail("%s is neither a file nor a recipe; check the path, or %s", name, Suggest(name, Recipes(l.recipes)))
	}
	if err != nil {
		return fail("%v", err)
	}
	if slices.Contains(l.chain, from.name) || len(l.chain) == MaxExtends {
		return fail("the specs extend each other in a circle, or more than %d deep: %s; remove one extends", MaxExtends, strings.Join(append(l.chain, from.name), " > "))
	}
	l.chain = append(l.chain, from.name)
	root, err := parse(text, from)
	if err != nil {
		return err
	}
	if err := root.check(&l.spec.size); err != nil {
		return err
	}
	var base *Node
	_ = root.each("a spec", func(key, value Node) error { // merge reports what is wrong with the mapping
		if key.Text() == "extends" {
			base = &value
		}
		return nil
	})
	if base != nil {
		var baseName string
		if err := read("extends", &baseName, "")(*base); err != nil {
			return err
		}
		if err := l.load(baseName, from.dir, base.Errorf); err != nil {
			return err
		}
	}
	l.spec.Name = strings.ToValidUTF8(strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)), "_")
	l.spec.Faults = errors.Join(l.spec.Faults, l.spec.merge(root))
	return nil
}

func (l *loader) read(name, dir string) ([]byte, *source, error) {
	if text, err := fs.ReadFile(l.recipes, name+".yaml"); err == nil {
		return text, &source{"recipe " + name, ".", true, true}, nil
	}
	path := Locate(dir, name)
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if len(text) > MaxBytes {
		err = fmt.Errorf("%s is larger than the limit of %d MiB for a spec; check that it is the right file", path, MaxBytes>>20)
	}
	l.spec.Files = append(l.spec.Files, path)
	return text, &source{path, filepath.Dir(path), true, false}, err
}

// Locate returns the path that a name in a spec stands for.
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

func parse(text []byte, from *source) (Node, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return Node{&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}, from}, nil
	}
	if err == nil {
		err = decoder.Decode(&second)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return Node{}, syntaxError(text, from, err)
	}
	if len(second.Content) > 0 && second.Content[0].ShortTag() != "!!null" {
		return Node{}, Node{&second, from}.Errorf("a second YAML document starts here; remove the --- line, or make it a file of its own")
	}
	return Node{document.Content[0], from}, nil
}

// check adds a document to a size, and refuses what YAML allows and nobody means. It comes before any other walk.
func (n Node) check(size *Size) error {
	if err := size.Add(n); err != nil {
		return err
	}
	return n.checkCommas()
}

var (
	yamlMessage = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	wideSpace   = regexp.MustCompile(`(?m)(^ *-?|:)[^\P{Zs} ]`)
	tabIndent   = regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`)
)

func syntaxError(text []byte, from *source, err error) error {
	if at := tabIndent.FindIndex(text); at != nil {
		return step.BadInput("%s:%d: the line is indented with a tab, which YAML does not allow; use spaces", from.name, 1+bytes.Count(text[:at[0]], []byte("\n")))
	}
	if at := wideSpace.FindIndex(text); at != nil {
		return step.BadInput("%s:%d: the line has a no-break or wide space, as pasted text does, and YAML takes that for a letter; type a plain space",
			from.name, 1+bytes.Count(text[:at[0]], []byte("\n")))
	}
	place, message := from.name, err.Error()
	if match := yamlMessage.FindStringSubmatch(message); match != nil {
		message = message[len(match[0]):]
		if line, err := strconv.Atoi(match[1]); err == nil {
			place = fmt.Sprintf("%s:%d", place, line)
		}
	}
	return step.BadInput("%s: not valid YAML: %s; check the indentation and brackets, quote values that start with * or hold \": \", and save as UTF-8", place, message)
}

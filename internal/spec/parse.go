package spec

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/ldfpg/ldfpg/step"
)

// parse returns the one document in a text. An empty text is null.
func parse(text []byte, from *source) (Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document yaml.Node
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return from.node(&yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}), nil
	}
	if err != nil {
		return Node{}, syntaxError(text, from, err)
	}

	var second yaml.Node
	err = decoder.Decode(&second)
	if err != nil && !errors.Is(err, io.EOF) {
		return Node{}, syntaxError(text, from, err)
	}
	// A --- line at the very end starts an empty document, which does no harm.
	if len(second.Content) > 0 && second.Content[0].ShortTag() != "!!null" {
		return Node{}, from.node(&second).Errorf(
			"a second YAML document starts here; remove the --- line, or make it a file of its own")
	}
	return from.node(document.Content[0]), nil
}

// check adds a document to a size, and refuses what YAML allows and nobody means. It must come
// before any other walk through the document, which aliases could make endless.
func (n Node) check(size *Size) error {
	if err := size.Add(n); err != nil {
		return err
	}
	return n.checkCommas()
}

var (
	// tabIndent matches a line with a tab in its indentation, unless it is blank or a comment.
	tabIndent = regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`)
	// wideSpace matches a space other than the plain one, in an indentation or after a colon.
	wideSpace = regexp.MustCompile(`(?m)(^ *-?|:)[^\P{Zs} ]`)
	// libraryPrefix matches how the library's messages start. Its group is the line's number.
	libraryPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
)

// syntaxError explains an error of the YAML library. It first looks for two causes that cannot be
// seen in an editor, and for which the library's message misleads.
func syntaxError(text []byte, from *source, err error) error {
	if line, ok := firstLineWith(tabIndent, text); ok {
		return step.BadInput(
			"%s:%d: the line is indented with a tab, which YAML does not allow; use spaces", from.name, line)
	}
	if line, ok := firstLineWith(wideSpace, text); ok {
		return step.BadInput("%s:%d: the line has a no-break or wide space, as pasted text does, "+
			"and YAML takes that for a letter; type a plain space", from.name, line)
	}

	place := from.name
	message := err.Error()
	if match := libraryPrefix.FindStringSubmatch(message); match != nil {
		message = strings.TrimPrefix(message, match[0])
		if line := match[1]; line != "" {
			place += ":" + line
		}
	}
	return step.BadInput("%s: not valid YAML: %s; check the indentation and brackets, "+
		`quote values that start with * or hold ": ", and save as UTF-8`, place, message)
}

// firstLineWith returns the number of the line on which a pattern first matches, if it does.
func firstLineWith(pattern *regexp.Regexp, text []byte) (int, bool) {
	match := pattern.FindIndex(text)
	if match == nil {
		return 0, false
	}
	before := text[:match[0]]
	return 1 + bytes.Count(before, []byte("\n")), true
}

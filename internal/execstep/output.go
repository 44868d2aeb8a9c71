package execstep

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const mask = "***"

// masker passes output on with a mask in place of each secret, however the writes divide it.
type masker struct {
	to      io.Writer
	secrets [][]byte
	held    []byte // the end of the output so far, if it may be the start of a secret
	hidden  int    // bytes at the start of held that belong to a secret already masked
}

func newMasker(to io.Writer, secrets []string) *masker {
	m := &masker{to: to}
	for _, secret := range secrets {
		if secret != "" {
			m.secrets = append(m.secrets, []byte(secret))
		}
	}
	return m
}

func (m *masker) Write(p []byte) (int, error) {
	if len(m.secrets) == 0 {
		return m.to.Write(p)
	}
	m.held = append(m.held, p...)
	return len(p), m.pass(false)
}

// Close writes what was held back.
func (m *masker) Close() error { return m.pass(true) }

func (m *masker) pass(ended bool) error {
	var out []byte
	for len(m.held) > 0 {
		length, undecided := m.secretAtStart()
		if undecided && !ended {
			break
		}
		if m.hidden == 0 && length > 0 {
			out = append(out, mask...)
		}
		m.hidden = max(m.hidden, length) // secrets may overlap
		if m.hidden > 0 {
			m.hidden--
		} else {
			out = append(out, m.held[0])
		}
		m.held = m.held[1:]
	}
	if len(out) == 0 {
		return nil
	}
	_, err := m.to.Write(out)
	return err
}

// secretAtStart returns the length of the longest secret that the held output starts with, and whether more
// output could complete another.
func (m *masker) secretAtStart() (length int, undecided bool) {
	for _, secret := range m.secrets {
		if bytes.HasPrefix(m.held, secret) {
			length = max(length, len(secret))
		} else if bytes.HasPrefix(secret, m.held) {
			undecided = true
		}
	}
	return length, undecided
}

// ending remembers how some output ended.
type ending struct{ tail []byte }

func (e *ending) Write(p []byte) (int, error) {
	e.tail = append(e.tail, p...)
	e.tail = e.tail[max(0, len(e.tail)-2000):]
	return len(p), nil
}

// lastLine returns the last line as the end of a message, or nothing.
func (e *ending) lastLine() string {
	text := strings.TrimSpace(strings.ToValidUTF8(string(e.tail[max(0, len(e.tail)-400):]), ""))
	if text == "" {
		return ""
	}
	return ": " + text[strings.LastIndexByte(text, '\n')+1:]
}

var (
	saysMissing  = regexp.MustCompile(`(?i)no such file|can(not|'t) (open|find)|not found|does not exist`)
	pathLike     = regexp.MustCompile(`[^\s'"‘’:,()\[\]]+`)
	hasExtension = regexp.MustCompile(`\w\.[A-Za-z]\w{0,9}$`)
)

// missingFile returns a file that the output says is missing, and that the working folder indeed lacks, or nothing.
func (e *ending) missingFile(dir string) string {
	text := strings.ReplaceAll(string(e.tail), dir+"/", "")
	missing := ""
	for line := range strings.Lines(text) {
		if !saysMissing.MatchString(line) || strings.Contains(line, "shared object") {
			continue
		}
		for _, name := range pathLike.FindAllString(line, -1) {
			_, err := os.Lstat(filepath.Join(dir, name))
			if err != nil && filepath.IsLocal(name) && hasExtension.MatchString(name) {
				missing = name
			}
		}
	}
	return missing
}

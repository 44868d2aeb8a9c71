package execstep

import (
	"bytes"
	"io"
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

// pass writes the held output, up to where a secret may be starting unless the output has ended.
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

// secretAtStart returns the length of the longest secret that the held output starts with, and
// whether more output could complete another.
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

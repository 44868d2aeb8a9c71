package step

import (
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"
)

// RawPath is a path that keeps all its bytes in JSON. A plain string loses those that are not UTF-8,
// such as a Latin-1 letter in the name of an old folder.
//
// Such a byte is written as a NUL and two hexadecimal digits. No path holds a NUL, so a path in UTF-8
// is written as any other string is.
type RawPath string

const byteEscape = "\x00"

// Escaped returns the path as valid UTF-8. Different paths give different text.
func (p RawPath) Escaped() string {
	var text strings.Builder
	for rest := string(p); rest != ""; {
		letter, size := utf8.DecodeRuneInString(rest)
		invalid := letter == utf8.RuneError && size == 1
		if invalid || letter == 0 {
			fmt.Fprintf(&text, "%s%02x", byteEscape, rest[0])
		} else {
			text.WriteString(rest[:size])
		}
		rest = rest[size:]
	}
	return text.String()
}

// MarshalText implements [encoding.TextMarshaler].
func (p RawPath) MarshalText() ([]byte, error) { return []byte(p.Escaped()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *RawPath) UnmarshalText(text []byte) error {
	parts := strings.Split(string(text), byteEscape)
	path := []byte(parts[0])
	for _, part := range parts[1:] {
		digits := part[:min(2, len(part))]
		escaped, err := hex.DecodeString(digits)
		if err != nil || len(escaped) == 0 {
			return fmt.Errorf("the path %q has a NUL that two hexadecimal digits do not follow", text)
		}
		path = append(path, escaped...)
		path = append(path, part[len(digits):]...)
	}
	*p = RawPath(path)
	return nil
}

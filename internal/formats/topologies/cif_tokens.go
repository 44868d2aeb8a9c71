package topologies

import (
	"strings"

	"github.com/ldfpg/ldfpg/internal/formats/codec"
)

// cifTokens splits a CIF file into names, keywords and values.
type cifTokens struct {
	*lines
	token  string
	quoted bool
	rest   string // what follows the token on its line
}

// nextToken moves to the next token, or returns io.EOF.
func (c *cifTokens) nextToken() error {
	for {
		c.rest = strings.TrimLeft(c.rest, " \t")
		if c.rest != "" && c.rest[0] != '#' {
			break
		}
		if err := c.advance(); err != nil {
			return err
		}
		if strings.HasPrefix(c.text, ";") {
			return c.skipTextField()
		}
		c.rest = c.text
	}
	c.quoted = c.rest[0] == '\'' || c.rest[0] == '"'
	if c.quoted {
		return c.takeQuoted()
	}
	c.takeBare()
	return nil
}

func (c *cifTokens) takeBare() {
	end := 1
	for !c.separatorAt(end) {
		end++
	}
	c.token = c.rest[:end]
	c.rest = c.rest[end:]
}

// takeQuoted takes a value up to a quote that a space follows. Any other quote is part of the
// value, as in O5'.
func (c *cifTokens) takeQuoted() error {
	quote := c.rest[0]
	for end := 1; end < len(c.rest); end++ {
		if c.rest[end] == quote && c.separatorAt(end+1) {
			c.token = c.rest[1:end]
			c.rest = c.rest[end+1:]
			return nil
		}
	}
	return c.errorf("a quote is not closed; mend the line or export the file again")
}

// separatorAt reports whether the rest of the line ends, or has white space, at a position.
func (c *cifTokens) separatorAt(i int) bool {
	if i == len(c.rest) {
		return true
	}
	return c.rest[i] == ' ' || c.rest[i] == '\t'
}

// skipTextField passes over a value of several lines, between two that start with a semicolon.
// No such value is of use here, so it becomes an empty token.
func (c *cifTokens) skipTextField() error {
	for {
		if err := c.advance(); err != nil {
			return codec.InFrame(err)
		}
		if rest, ends := strings.CutPrefix(c.text, ";"); ends {
			c.token = ""
			c.quoted = true
			c.rest = rest
			return nil
		}
	}
}

// name returns the token in lower case if it is a name or a keyword, and nothing if it is a value.
func (c *cifTokens) name() string {
	if c.quoted || !strings.Contains(c.token, "_") {
		return ""
	}
	name := strings.ToLower(c.token)
	keyword := name == "loop_" || strings.HasPrefix(name, "data_") || strings.HasPrefix(name, "save_")
	if keyword || name[0] == '_' {
		return name
	}
	return ""
}

// value returns the token, or nothing for the two ways of giving no value.
func (c *cifTokens) value() string {
	missing := c.token == "." || c.token == "?"
	if missing && !c.quoted {
		return ""
	}
	return c.token
}

package md

import "strings"

// cifTokens splits a CIF file into names, keywords and values.
type cifTokens struct {
	*lines
	rest   string // of the line
	token  string
	quoted bool
}

// scan moves to the next token, or returns io.EOF.
func (c *cifTokens) scan() error {
	for c.rest = strings.TrimLeft(c.rest, " \t"); c.rest == "" || c.rest[0] == '#'; c.rest = strings.TrimLeft(c.text, " \t") {
		if err := c.advance(); err != nil {
			return err
		}
		if strings.HasPrefix(c.text, ";") {
			return c.skipText()
		}
	}
	spaceAt := func(i int) bool { return i == len(c.rest) || c.rest[i] == ' ' || c.rest[i] == '\t' }
	if c.quoted = c.rest[0] == '\'' || c.rest[0] == '"'; !c.quoted {
		end := 1
		for !spaceAt(end) {
			end++
		}
		c.token, c.rest = c.rest[:end], c.rest[end:]
		return nil
	}
	for end := 1; end < len(c.rest); end++ {
		if c.rest[end] == c.rest[0] && spaceAt(end+1) { // elsewhere a quote is part of the value, as in O5'
			c.token, c.rest = c.rest[1:end], c.rest[end+1:]
			return nil
		}
	}
	return c.errorf("a quote is not closed; mend the line or export the file again")
}

// skipText passes over a value of several lines. No such value is of use here.
func (c *cifTokens) skipText() error {
	for {
		if err := c.advance(); err != nil {
			return within(err)
		}
		if rest, ends := strings.CutPrefix(c.text, ";"); ends {
			c.token, c.rest, c.quoted = "", rest, true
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
	if name[0] == '_' || name == "loop_" || strings.HasPrefix(name, "data_") || strings.HasPrefix(name, "save_") {
		return name
	}
	return ""
}

// value returns the token, or nothing for the two ways of giving no value.
func (c *cifTokens) value() string {
	if !c.quoted && (c.token == "." || c.token == "?") {
		return ""
	}
	return c.token
}

package version

import "fmt"

// newerFormat is stored data that a later release wrote. No retry makes it readable.
type newerFormat struct {
	what          string
	found, newest int
}

func (e newerFormat) Error() string {
	return fmt.Sprintf("%s has format %d, and this release reads up to %d; upgrade ldfpg", e.what, e.found, e.newest)
}

func (newerFormat) Permanent() bool { return true }

// CheckFormat refuses stored data whose format is past the newest that this release reads.
// The message begins with what, which names the data.
func CheckFormat(what string, found, newest int) error {
	if found > newest {
		return newerFormat{what: what, found: found, newest: newest}
	}
	return nil
}

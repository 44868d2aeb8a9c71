package ranking

import (
	"maps"
	"slices"
	"strings"
)

// brackets are dropped from both sides of a search, since a stage's name has its settings within them.
var brackets = strings.NewReplacer("[", " ", "]", " ")

// Searchable returns a text in the form in which a search looks through it.
func Searchable(text string) string { return brackets.Replace(strings.ToLower(text)) + " " }

// SearchText returns what a search looks through for a trial: its state, its settings and its note.
func (t Trial) SearchText() string {
	parts := []string{t.State}
	for _, name := range slices.Sorted(maps.Keys(t.Settings)) {
		parts = append(parts, name+"="+t.Settings[name])
	}
	parts = append(parts, t.Note)
	return Searchable(strings.Join(parts, " "))
}

// Search is the words that a user looks for.
type Search []string

// NewSearch splits what the user typed. A setting must match to its end, so that width=16 does not find
// width=160. The sweep's page, which has no server to ask, splits its search in the same way.
func NewSearch(typed string) Search {
	var words Search
	for _, word := range strings.Fields(strings.ToLower(typed)) {
		word = brackets.Replace(word)
		isSetting := strings.Contains(strings.TrimSuffix(word, "="), "=")
		if isSetting {
			word += " "
		}
		words = append(words, word)
	}
	return words
}

// Finds reports whether a searchable text has every word.
func (s Search) Finds(searchable string) bool {
	return !slices.ContainsFunc(s, func(word string) bool { return !strings.Contains(searchable, word) })
}

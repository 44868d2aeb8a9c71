package dashboard

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const rowsPerPage = 100

// pager says which part of a long list a page shows.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

type listing[T any] struct {
	pager
	Rows []T
}

// paginate returns the page that a request asks for, or the nearest that there is.
func paginate[T any](r *http.Request, all []T, size int) listing[T] {
	query, last := r.URL.Query(), max(1, (len(all)+size-1)/size)
	page, _ := strconv.Atoi(query.Get("page")) // anything else is the first
	page = min(max(page, 1), last)
	link := func(to int) string {
		if to < 1 || to > last {
			return ""
		}
		query.Set("page", strconv.Itoa(to))
		return "?" + query.Encode()
	}
	from, to := (page-1)*size, min(page*size, len(all))
	return listing[T]{pager{from + 1, to, len(all), link(page - 1), link(page + 1)}, all[from:to]}
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(row T) bool { return !keep(row) })
}

// search keeps the rows whose text has every word of the request's search. A word with = must be there whole, so
// that width=16 does not find width=160.
func search[T any](r *http.Request, all []T, text func(T) string) []T {
	words := strings.Fields(strings.ToLower(r.FormValue("q")))
	if len(words) == 0 {
		return all
	}
	spaced := strings.NewReplacer("[", " ", "]", " ")
	return filter(all, func(row T) bool {
		has := spaced.Replace(strings.ToLower(text(row))) + " "
		return !slices.ContainsFunc(words, func(word string) bool {
			if word = spaced.Replace(word); strings.Contains(strings.TrimSuffix(word, "="), "=") {
				word += " "
			}
			return !strings.Contains(has, word)
		})
	})
}

// choice is a select of a list's form.
type choice struct {
	Name, Label, Any, Chosen string
	Options                  []string
}

func choose(r *http.Request, name, label string, options []string) choice {
	return choice{name, label, "any", r.FormValue(name), options}
}

func (c choice) allows(value string) bool { return c.Chosen == "" || c.Chosen == value }

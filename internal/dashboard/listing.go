package dashboard

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/ldfpg/ldfpg/internal/ranking"
)

const rowsPerPage = 100

// pager says which part of a long list a page shows.
type pager struct {
	// First and Last count from 1.
	First, Last, Total int
	// Previous and Next are links, and empty at the ends of the list.
	Previous, Next string
}

type listing[T any] struct {
	pager
	Rows []T
}

// table is a page of a list, with the form that narrows it.
type table[T any] struct {
	listing[T]
	Choices []choice
}

func newTable[T any](r *http.Request, all []T, choices ...choice) table[T] {
	return table[T]{listing: paginate(r, all, rowsPerPage), Choices: choices}
}

// paginate returns the page that a request asks for, or the nearest that there is.
func paginate[T any](r *http.Request, all []T, size int) listing[T] {
	query := r.URL.Query()
	lastPage := max(1, (len(all)+size-1)/size)
	page, _ := strconv.Atoi(query.Get("page")) // anything but a number gives the first page
	page = min(max(page, 1), lastPage)
	linkTo := func(page int) string {
		if page < 1 || page > lastPage {
			return ""
		}
		query.Set("page", strconv.Itoa(page))
		return "?" + query.Encode()
	}
	start := (page - 1) * size
	end := min(start+size, len(all))
	return listing[T]{
		pager: pager{First: start + 1, Last: end, Total: len(all), Previous: linkTo(page - 1), Next: linkTo(page + 1)},
		Rows:  all[start:end],
	}
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(row T) bool { return !keep(row) })
}

func first[T any](all []T, most int) []T { return all[:min(most, len(all))] }

// search keeps the rows in whose searchable text the request's search finds every word.
func search[T any](r *http.Request, all []T, searchable func(T) string) []T {
	words := ranking.NewSearch(r.FormValue("q"))
	if len(words) == 0 {
		return all
	}
	return filter(all, func(row T) bool { return words.Finds(searchable(row)) })
}

// choice is a select of a list's form.
type choice struct {
	Name, Label string
	// Any is the text of the option that narrows nothing.
	Any     string
	Options []string
	Chosen  string
}

func choose(r *http.Request, name, label string, options []string) choice {
	return choice{Name: name, Label: label, Any: "any", Options: options, Chosen: r.FormValue(name)}
}

func (c choice) allows(value string) bool { return c.Chosen == "" || c.Chosen == value }

package dashboard

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

type artifactRow struct {
	*store.Manifest
	Names []string
}

func (d *dashboard) artifacts(r *http.Request) (any, error) {
	manifests, err1 := d.catalogue.get()
	names, err2 := d.Store.Names(r.Context())
	var rows []artifactRow
	steps := map[string]bool{}
	for _, m := range slices.Backward(manifests) {
		rows, steps[m.Step] = append(rows, artifactRow{m, names[m.Address]}), true
	}
	made := choose(r, "step", "Step", slices.Sorted(maps.Keys(steps)))
	rows = filter(rows, func(a artifactRow) bool { return made.allows(a.Step) })
	rows = search(r, rows, func(a artifactRow) string { return a.Address + " " + a.Step + " " + strings.Join(a.Names, " ") })
	return table[artifactRow]{paginate(r, rows, rowsPerPage), []choice{made}}, errors.Join(err1, err2)
}

func (d *dashboard) artifact(r *http.Request) (any, error) {
	m, err := d.Store.Find(r.Context(), r.PathValue("artifact"))
	if err != nil {
		return nil, err
	}
	names, err1 := d.Store.Names(r.Context())
	lineage, err2 := d.Store.Lineage(r.Context(), m.Address)
	var params map[string]any
	decoder := json.NewDecoder(bytes.NewReader(m.Params))
	decoder.UseNumber()
	err3 := decoder.Decode(&params)
	var graph []node
	var origins []step.File
	for _, from := range lineage {
		graph = append(graph, node{
			ID: from.Address, Title: from.Step, Note: from.Address[:min(12, len(from.Address))], Link: "/artifacts/" + url.PathEscape(from.Address),
			Needs: slices.Collect(maps.Values(from.Inputs)), Current: from.Address == m.Address,
		})
		origins = append(origins, filter(from.Sources, func(f step.File) bool { return !slices.Contains(origins, f) })...)
	}
	return struct {
		artifactRow
		Settings map[string]any
		Listed   listing[store.File]
		Graph    []node
		Origins  []step.File
	}{artifactRow{m, names[m.Address]}, params, paginate(r, m.Files, rowsPerPage), reduce(graph), origins}, errors.Join(err1, err2, err3)
}

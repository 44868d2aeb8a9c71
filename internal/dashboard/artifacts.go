package dashboard

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ldfpg/ldfpg/internal/engine"
	"github.com/ldfpg/ldfpg/internal/ranking"
	"github.com/ldfpg/ldfpg/internal/store/artifacts"
	"github.com/ldfpg/ldfpg/step"
)

// artifacts lists the latest first.
func (d *dashboard) artifacts(r *http.Request) (any, error) {
	all, err := d.catalogue.get()
	if err != nil {
		return nil, err
	}
	steps := map[string]bool{}
	for _, artifact := range all {
		steps[artifact.Step] = true
	}
	madeBy := choose(r, "step", "Step", slices.Sorted(maps.Keys(steps)))
	rows := filter(all, func(artifact engine.Artifact) bool { return madeBy.allows(artifact.Step) })
	rows = search(r, rows, func(artifact engine.Artifact) string {
		return ranking.Searchable(artifact.Address + " " + artifact.Step + " " + strings.Join(artifact.Names, " "))
	})
	slices.Reverse(rows)
	return newTable(r, rows, madeBy), nil
}

type artifactPage struct {
	engine.Artifact
	Settings map[string]any
	Listed   listing[artifacts.File]
	Graph    []node
	// Origins are the user's files that the artifact or any of its ancestors read.
	Origins []step.File
}

func (d *dashboard) artifact(r *http.Request) (any, error) {
	manifest, err := d.engine.StoredArtifact(r.Context(), r.PathValue("artifact"))
	if err != nil {
		return nil, err
	}
	artifact, err := d.engine.Describe(r.Context(), manifest)
	if err != nil {
		return nil, err
	}
	page := artifactPage{
		Artifact: artifact,
		Listed:   paginate(r, artifact.Files, rowsPerPage),
		Graph:    lineageGraph(artifact),
		Origins:  originsOf(artifact),
	}
	decoder := json.NewDecoder(bytes.NewReader(artifact.Params))
	decoder.UseNumber() // so that a parameter is shown with the digits that it was given
	if err := decoder.Decode(&page.Settings); err != nil {
		return nil, err
	}
	return page, nil
}

func lineageGraph(artifact engine.Artifact) []node {
	var nodes []node
	for _, ancestor := range artifact.Lineage {
		nodes = append(nodes, node{
			ID:      ancestor.Address,
			Title:   ancestor.Step,
			Note:    short(ancestor.Address),
			Link:    "/artifacts/" + url.PathEscape(ancestor.Address),
			Needs:   slices.Collect(maps.Values(ancestor.Inputs)),
			Current: ancestor.Address == artifact.Address,
		})
	}
	return reduce(nodes)
}

func originsOf(artifact engine.Artifact) []step.File {
	var origins []step.File
	for _, ancestor := range artifact.Lineage {
		for _, file := range ancestor.Sources {
			if !slices.Contains(origins, file) {
				origins = append(origins, file)
			}
		}
	}
	return origins
}

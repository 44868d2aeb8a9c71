package steps

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ldfpg/ldfpg/internal/linalg"
	"github.com/ldfpg/ldfpg/internal/store/digest"
	. "github.com/ldfpg/ldfpg/internal/testkit"
	"github.com/ldfpg/ldfpg/md"
	"github.com/ldfpg/ldfpg/step"
	"github.com/ldfpg/ldfpg/train"
	"github.com/ldfpg/ldfpg/zarr"
)

// fingerprint is what a file has in common on all kinds of CPU, which round differently.
type fingerprint struct {
	// Form is a digest of what rounding cannot change: names, shapes, settings and text.
	Form string `json:"form"`
	// Size and Pattern each add up one figure for every array in the file. Size follows how large the
	// values are, and Pattern which value is where.
	Size    float64 `json:"size,omitempty"`
	Pattern float64 `json:"pattern,omitempty"`
}

// reading is a fingerprint being taken.
type reading struct {
	t             *testing.T
	form          strings.Builder
	size, pattern float64
}

func (r *reading) fingerprint() fingerprint {
	round := func(x float64) float64 { return math.Round(x*1e7) / 1e7 }
	form := shortDigest([]byte(r.form.String()))
	return fingerprint{Form: form, Size: round(r.size), Pattern: round(r.pattern)}
}

func shortDigest(data []byte) string { return digest.Of(data)[:16] }

func (r *reading) addForm(parts ...any) { fmt.Fprintln(&r.form, parts...) }

// addSize counts large values by their logarithm, so that none drowns the others.
func (r *reading) addSize(values []float64) {
	for _, v := range values {
		r.size += math.Asinh(math.Abs(v)) / float64(len(values))
	}
}

// addArray averages over the values, and so forgives the few weights whose gradient is only rounding
// noise, and which Adam moves by a whole step in either direction. It ignores signs, as an eigenvector's
// hangs on rounding too.
func (r *reading) addArray(name string, values []float64) {
	r.addForm(name, len(values))
	r.addSize(values)
	signs := train.Random(0, name, 0)
	for _, v := range values {
		sign := float64(2*signs.IntN(2) - 1)
		r.pattern += sign * math.Asinh(math.Abs(v)) / math.Sqrt(float64(len(values)))
	}
}

// fingerprints returns one for each of an artifact's files, with each Zarr array as one file.
func fingerprints(t *testing.T, a step.Artifact) map[string]fingerprint {
	all := map[string]fingerprint{}
	for name, content := range files(t, a.Dir) {
		r := &reading{t: t}
		array, member, inArray := strings.Cut(name, ".zarr/")
		extension := path.Ext(name)
		switch {
		case inArray && member != "zarr.json":
			continue
		case inArray:
			name = array + ".zarr"
			r.addForm(string(content))
			r.readZarr(a.Path(name))
		case extension == ".safetensors":
			r.readWeights(content)
		case extension == ".json":
			r.readJSON(content)
		case extension == ".xtc":
			r.readStructures(a.Path(md.TopologyFile), a.Path(name))
		case extension == ".html":
			r.readPage(string(content))
		default:
			r.readText(string(content))
		}
		all[name] = r.fingerprint()
	}
	return all
}

func (r *reading) readZarr(dir string) {
	array := Must(zarr.Open(dir))(r.t)
	rows := Must(array.Gather(md.Sequence(array.Len())))(r.t)
	r.addArray("rows", linalg.Convert[float64](rows))
}

func (r *reading) readWeights(content []byte) {
	weights := Must(train.Decode(content))(r.t)
	for _, name := range slices.Sorted(maps.Keys(weights.Tensors)) {
		r.addForm(weights.Tensors[name].Shape())
		r.addArray(name, Flat(weights.Tensors[name].Value()))
	}
	for _, name := range slices.Sorted(maps.Keys(weights.Notes)) {
		r.addForm(name)
		note := weights.Notes[name]
		if number, err := strconv.ParseFloat(note, 64); err == nil {
			r.addSize([]float64{number})
		} else {
			r.readText(note)
		}
	}
}

// binned matches the scores that count a few reconstructed frames into bins. Rounding can move one across an edge.
var binned = regexp.MustCompile(`^/(encoder|decoder)\.(jsd|kl|wasserstein|clashes)_`)

// readJSON pools the numbers of each field over all items of a list, whose length may hang on rounding.
func (r *reading) readJSON(content []byte) {
	fields := map[string][]float64{}
	var walk func(field string, value any)
	walk = func(field string, value any) {
		switch v := value.(type) {
		case map[string]any:
			for name, item := range v {
				walk(field+"/"+name, item)
			}
		case []any:
			for _, item := range v {
				walk(field, item)
			}
		case float64:
			fields[field] = append(fields[field], v)
		default:
			fields[fmt.Sprint(field, "=", v)] = nil
		}
	}
	var document any
	OK(r.t, json.Unmarshal(content, &document))
	walk("", document)
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		r.addForm(field)
		if !binned.MatchString(field) {
			r.addSize(fields[field])
		}
	}
}

func (r *reading) readStructures(topology, ensemble string) {
	var coordinates []float32
	system := Must(md.OpenSystem(topology))(r.t)
	structures := md.Scan{Runs: []string{ensemble}, Generated: true}
	OK(r.t, system.Visit(r.t.Context(), structures, func(_ int, x []float32) error {
		coordinates = append(coordinates, x...)
		return nil
	}))
	r.addArray("coordinates", linalg.Convert[float64](coordinates))
}

var decimals = regexp.MustCompile(` *-?\d+\.\d+(e-?\d+)?`)

func (r *reading) readText(text string) {
	var values []float64
	for _, number := range decimals.FindAllString(text, -1) {
		value := Must(strconv.ParseFloat(strings.TrimSpace(number), 64))(r.t)
		values = append(values, value)
	}
	r.addForm(decimals.ReplaceAllString(text, "#"))
	r.addArray("decimals", values)
}

var words = regexp.MustCompile(`\pL+`)

// readPage takes a report's style and scripts, and the words of its markup. Its figures are its score's.
func (r *reading) readPage(page string) {
	head, rest, hasStyle := strings.Cut(page, "</style>")
	markup, rest, hasData := strings.Cut(rest, `<script type="application/json"`)
	_, scripts, _ := strings.Cut(rest, "</script>")
	Equal(r.t, "the page has a style, then markup, data and scripts", hasStyle && hasData, true)
	vocabulary := words.FindAllString(markup, -1)
	slices.Sort(vocabulary)
	r.addForm(head, scripts, slices.Compact(vocabulary))
}

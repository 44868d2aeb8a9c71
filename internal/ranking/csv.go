package ranking

import (
	"encoding/csv"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// CSV is a ranking as lines of CSV, each with its line break.
type CSV struct {
	Header string
	// Lines has one for each trial.
	Lines []string
}

// NewCSV gives a column to every swept parameter, to the named metrics, and to their spreads over seeds.
func NewCSV(trials []Trial, metrics []string) CSV {
	params := ParamNames(trials)
	spreads := names(trials, func(t Trial) map[string]float64 { return t.Spread })
	spreads = slices.DeleteFunc(spreads, func(name string) bool { return !slices.Contains(metrics, name) })

	header := slices.Concat([]string{"rank", "trial", "round", "state"}, params, metrics)
	for _, name := range spreads {
		header = append(header, name+".spread")
	}
	header = append(header, "note")

	var lines lineWriter
	result := CSV{Header: lines.write(header)}
	for _, t := range trials {
		cells := []string{t.RankText(), strconv.Itoa(t.Number), strconv.Itoa(t.Round), t.State}
		for _, name := range params {
			cells = append(cells, t.Settings[name])
		}
		cells = append(cells, numberCells(t.Metrics, metrics)...)
		cells = append(cells, numberCells(t.Spread, spreads)...)
		cells = append(cells, t.Note)
		result.Lines = append(result.Lines, lines.write(cells))
	}
	return result
}

// Bytes returns the whole file.
func (c CSV) Bytes() []byte { return []byte(c.Header + strings.Join(c.Lines, "")) }

// RankText is empty for a trial that has no rank.
func (t Trial) RankText() string {
	if t.Rank == 0 {
		return ""
	}
	return strconv.Itoa(t.Rank)
}

// numberCells writes numbers with the digits that they have in JSON. A missing one leaves its cell empty.
func numberCells(values map[string]float64, names []string) []string {
	cells := make([]string, len(names))
	for i, name := range names {
		if value, ok := values[name]; ok {
			text, _ := json.Marshal(value) // only NaN and infinity fail, and those are no metrics
			cells[i] = string(text)
		}
	}
	return cells
}

// lineWriter keeps its buffers from line to line.
type lineWriter struct {
	text   strings.Builder
	writer *csv.Writer
}

func (w *lineWriter) write(cells []string) string {
	if w.writer == nil {
		w.writer = csv.NewWriter(&w.text)
	}
	for i, cell := range cells {
		cells[i] = asText(cell)
	}
	w.text.Reset()
	_ = w.writer.Write(cells) // writing to memory cannot fail
	w.writer.Flush()
	return w.text.String()
}

// asText keeps a spreadsheet from running a cell as a formula.
func asText(cell string) string {
	if _, err := strconv.ParseFloat(cell, 64); err == nil {
		return cell
	}
	if strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@\t\r") == 0 {
		return "'" + cell
	}
	return cell
}

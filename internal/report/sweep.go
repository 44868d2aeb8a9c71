package report

import (
	"bytes"
	"encoding/json"

	"github.com/klauspost/compress/gzip"

	"github.com/ldfpg/ldfpg/internal/ranking"
	"github.com/ldfpg/ldfpg/train"
)

// SweepPage returns the page of a sweep.
func SweepPage(sweep *ranking.Sweep) ([]byte, error) {
	s := sweepView{sweep}
	data, err := packed(s.data())
	if err != nil {
		return nil, err
	}
	return render("sweep", s, data)
}

// packed returns a value as compressed JSON. Each trial's settings are in the data three times: for the plots, for
// the filter and in its line of CSV. Compressed, those repeats cost next to nothing.
func packed(value any) ([]byte, error) {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	if err := json.NewEncoder(writer).Encode(value); err != nil {
		return nil, err
	}
	err := writer.Close()
	return compressed.Bytes(), err
}

// CurvePoints reads the file in which a training left its losses. It gives no points for a file of that name
// which a plugin meant otherwise.
func CurvePoints(file []byte) []ranking.Point {
	var stored []train.Point
	if json.Unmarshal(file, &stored) != nil {
		return nil
	}
	points := make([]ranking.Point, len(stored))
	for i, p := range stored {
		points[i] = ranking.Point{float32(p.Step), float32(p.Train), float32(p.HeldOut)}
	}
	return points
}

// sweepView is a sweep with what its page's template asks of it.
type sweepView struct{ *ranking.Sweep }

// States returns how many trials are in each state.
func (s sweepView) States() map[string]int {
	states := map[string]int{}
	for _, t := range s.Trials {
		states[t.State]++
	}
	return states
}

// Unread counts the curves that have no points.
func (s sweepView) Unread() int {
	unread := 0
	for _, c := range s.Curves {
		if len(c.Points) == 0 {
			unread++
		}
	}
	return unread
}

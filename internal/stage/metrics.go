package stage

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strconv"

	"github.com/ldfpg/ldfpg/step"
)

// metricsOf returns the numbers in a job's metrics file, and its measurements.
func metricsOf(job *step.Job, warn func(message string)) (map[string]float64, error) {
	object, err := readMetricsFile(job.Path(step.MetricsFile))
	if err != nil {
		return nil, err
	}
	metrics := map[string]float64{}
	collectNumbers(metrics, "", object, warn)
	for name, value := range job.Measurements {
		if !isFinite(value) {
			err := fmt.Errorf("its measurement %s is %v; leave out what is not a finite number", name, value)
			return nil, step.Permanent(err)
		}
		metrics[name] = value
	}
	return metrics, nil
}

// readMetricsFile returns nil if the step wrote no such file.
func readMetricsFile(path string) (map[string]any, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var object map[string]any
	if err := json.Unmarshal(text, &object); err != nil {
		return nil, step.Permanent(fmt.Errorf("its %s is not a valid JSON object (%w); "+
			"write it with a JSON library, and leave out NaN and Infinity", step.MetricsFile, err))
	}
	return object, nil
}

// collectNumbers adds the numbers in a JSON object to metrics. The names of nested ones are joined by dots.
func collectNumbers(metrics map[string]float64, prefix string, object map[string]any, warn func(message string)) {
	for key, value := range object {
		name := prefix + key
		switch value := value.(type) {
		case float64:
			metrics[name] = value
		case string:
			if _, err := strconv.ParseFloat(value, 64); err == nil {
				warn(fmt.Sprintf("%s in its %s is the text %q, and so no metric; write a number without quotes",
					name, step.MetricsFile, value))
			}
		case map[string]any:
			collectNumbers(metrics, name+".", value, warn)
		}
	}
}

func isFinite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

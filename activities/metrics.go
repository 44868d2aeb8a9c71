package activities

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"

	"github.com/ldfpg/ldfpg/step"
)

// readMetrics returns the numbers in a JSON object, with the names of nested ones joined by dots.
func readMetrics(path string, warn func(message string)) (map[string]float64, error) {
	metrics := map[string]float64{}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return metrics, nil
	}
	if err != nil {
		return nil, err
	}
	var object map[string]any
	if err := json.Unmarshal(text, &object); err != nil {
		return nil, step.Permanent(fmt.Errorf("its %s is not a valid JSON object (%w); write it with a JSON library, and leave out NaN and Infinity", step.MetricsFile, err))
	}
	var collect func(prefix string, object map[string]any)
	collect = func(prefix string, object map[string]any) {
		for name, value := range object {
			switch v := value.(type) {
			case float64:
				metrics[prefix+name] = v
			case string:
				if _, err := strconv.ParseFloat(v, 64); err == nil {
					warn(fmt.Sprintf("%s in its %s is the text %q, and so no metric; write a number without quotes", prefix+name, step.MetricsFile, v))
				}
			case map[string]any:
				collect(prefix+name+".", v)
			}
		}
	}
	collect("", object)
	return metrics, nil
}

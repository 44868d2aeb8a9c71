package activities

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/ldfpg/ldfpg/step"
)

// readMetrics returns the numbers in a JSON object, with the names of nested ones joined by dots.
func readMetrics(path string) (map[string]float64, error) {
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
			case map[string]any:
				collect(prefix+name+".", v)
			}
		}
	}
	collect("", object)
	return metrics, nil
}

package plan

import (
	"reflect"
	"slices"

	"github.com/ldfpg/ldfpg/internal/store"
	"github.com/ldfpg/ldfpg/step"
)

// firstFormat is that of plans whose keys leave out every empty value, and do not tell pinned artifacts apart.
const firstFormat = 1

var emptyValues = []string{"null", "[]", "{}"}

// unsetValues returns the empty values of a parameter that cannot give another result than no value.
// Leaving them out lets a step gain a parameter and keep its keys.
func unsetValues(p step.Param, defaultValue any) []string {
	usual := string(text(defaultValue))
	if !slices.Contains(emptyValues, usual) {
		return nil
	}
	// These types show a step whether they hold nothing, or something empty.
	if kind := p.Type.Kind(); kind == reflect.Pointer || kind == reflect.Interface {
		return []string{usual}
	}
	return emptyValues
}

// keyedParams returns the parameters as they go into a key. The result is never nil: a step without
// parameters has one key, before its plan is stored and after.
func (p *Plan) keyedParams(t *Template, params map[string]any) map[string]any {
	byContent := t.mapFiles(params, func(f step.File, named bool) any {
		if named {
			return f.SHA256 + " " + step.RawPath(f.Name).Escaped()
		}
		return f.SHA256
	})
	keyed := map[string]any{}
	for name, value := range byContent {
		unset := t.Unset[name]
		if p.Format == firstFormat {
			unset = emptyValues
		}
		isUnset := len(unset) > 0 && slices.Contains(unset, string(text(value)))
		if !isUnset && !slices.Contains(t.Unkeyed, name) {
			keyed[name] = value
		}
	}
	return keyed
}

// lookKey returns the key of an early look at a training.
func (p *Plan) lookKey(whole string, share float64) string {
	if p.Format == firstFormat {
		return store.Digest(text([]any{whole, share}))
	}
	// A store may hold a fully trained model under the key of the first format.
	return store.Digest(text([]any{whole, share, "look"}))
}

// firstPins returns the address of the first pinned artifact with each key.
func (p *Plan) firstPins() map[string]string {
	pins := map[string]string{}
	for _, t := range p.Steps {
		if t.Pinned != "" && pins[t.PinnedKey] == "" {
			pins[t.PinnedKey] = t.Pinned
		}
	}
	return pins
}

// apartFromPins returns the Key of a stage that is pinned to an address or, with none, computed. A GPU does not
// repeat itself, so a pinned artifact is not the same as another with its key, which therefore gets a new one.
func (g *Graph) apartFromPins(key, address string) string {
	first, pinned := g.pins[key]
	if !pinned || first == address || g.Format == firstFormat {
		return key
	}
	return store.Digest(text([]any{key, "apart", address}))
}

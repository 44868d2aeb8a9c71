package plan

import (
	"maps"
	"slices"

	"github.com/ldfpg/ldfpg/internal/store/digest"
	"github.com/ldfpg/ldfpg/step"
)

// EmptyValues holds the JSON of every value that is empty.
var EmptyValues = []string{"null", "[]", "{}"}

func hash(parts ...any) string { return digest.Of(JSON(parts)) }

// setKeys gives its keys to a stage that is computed in full.
func (g *Graph) setKeys(stage *Stage) {
	inputKeys := map[string]string{}
	inputStoreKeys := map[string]string{}
	for _, input := range stage.Inputs {
		inputKeys[input.Name] = input.Single().Key
		inputStoreKeys[input.Name] = input.Single().StoreKey
	}
	params := g.keyedParams(stage)

	stage.StoreKey = hash(stage.Step, stage.Version, params, inputStoreKeys)
	key := stage.StoreKey
	if !maps.Equal(inputKeys, inputStoreKeys) {
		key = hash(stage.Step, stage.Version, params, inputKeys)
	}
	stage.Key = g.apartFromPins(key, "")
}

func (g *Graph) setLookKeys(stage *Stage) {
	share := stage.Position.Share
	stage.StoreKey = g.lookKey(stage.Whole.StoreKey, share)
	key := g.lookKey(stage.Whole.Key, share)
	stage.Key = g.apartFromPins(key, "")
}

func (g *Graph) setPinnedKeys(stage *Stage) {
	stage.StoreKey = stage.PinnedKey
	stage.Key = g.apartFromPins(stage.PinnedKey, stage.Pinned)
}

// keyedParams returns a stage's parameters as they go into its key. The result is never nil, so
// that a step without parameters has the same key before its plan is stored and after.
func (g *Graph) keyedParams(stage *Stage) map[string]any {
	keyed := map[string]any{}
	for name, value := range stage.MapFiles(stage.Params, fileInKey) {
		if !slices.Contains(stage.Unkeyed, name) && !g.isUnset(stage.Template, name, value) {
			keyed[name] = value
		}
	}
	return keyed
}

// fileInKey stands for a file by its content, and never by its path.
func fileInKey(file step.File, named bool) any {
	if named {
		return file.SHA256 + " " + step.RawPath(file.Name).Escaped()
	}
	return file.SHA256
}

// isUnset reports whether a parameter's value means the same as no value.
func (g *Graph) isUnset(t *Template, name string, value any) bool {
	unset := t.Unset[name]
	if g.Format == FirstFormat {
		unset = EmptyValues
	}
	return len(unset) > 0 && slices.Contains(unset, string(JSON(value)))
}

// lookKey returns the key of a look at the training with another key.
func (g *Graph) lookKey(whole string, share float64) string {
	if g.Format == FirstFormat {
		return hash(whole, share)
	}
	// A store may hold a fully trained model under the key of the first format, so this one differs.
	return hash(whole, share, "look")
}

// apartFromPins returns the Key of a stage that is pinned to an address or, if the address is
// empty, computed. A GPU does not repeat itself, so a pinned artifact is not the same as another
// with its key. The first such artifact keeps the key, and every other stage gets a new one.
func (g *Graph) apartFromPins(key, address string) string {
	if g.Format == FirstFormat {
		return key
	}
	first, isPinned := g.firstPins[key]
	if !isPinned || first == address {
		return key
	}
	return hash(key, "apart", address)
}

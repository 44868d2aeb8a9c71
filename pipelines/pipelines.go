// Package pipelines embeds the built-in recipes.
package pipelines

import "embed"

// Recipes holds one YAML spec for each recipe.
//
//go:embed *.yaml
var Recipes embed.FS

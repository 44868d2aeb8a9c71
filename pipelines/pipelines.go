// Package pipelines embeds the built-in recipes and the paper's scans.
package pipelines

import "embed"

// Recipes holds one YAML spec for each recipe, and the scans under scans/.
//
//go:embed *.yaml scans
var Recipes embed.FS

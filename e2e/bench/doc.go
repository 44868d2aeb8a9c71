// Package bench holds the long runs: the measurements behind docs/performance.md, and the checks
// that take minutes. Each is a benchmark, so that "go test" passes it over. Run one with
// -benchtime 1x.
package bench

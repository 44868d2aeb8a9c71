// Package web holds what the reports and the dashboard share: a style sheet, the plotting libraries, and
// the scripts that put a plot on a page.
package web

import "embed"

// Files holds style.css, the Libraries with their licences, and the module page.js. Observable Plot writes
// style elements, so a page's content security policy must allow inline styles.
//
//go:embed *.css *.js third_party
var Files embed.FS

// Libraries are the classic scripts that a page must load, in this order, before page.js.
var Libraries = []string{"third_party/d3.min.js", "third_party/plot.umd.min.js"}

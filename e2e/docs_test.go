package e2e

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

func TestEverySpecInTheManualPlans(t *testing.T) {
	d := NewReadersDesk(t)
	specs := 0
	for _, page := range ManualPages(t) {
		for _, block := range Blocks(t, page) {
			if block.File != "" {
				d.Write(block.File, block.Text)
			}
			if block.Language == "yaml" {
				spec := d.Write("shown.yaml", block.Text)
				d.Run(Args{"plan", spec}.With(ReadersFrames...)...)
				specs++
			}
		}
	}
	Expect(t, "specs were found", specs > 5)
}

var (
	// link matches the target of a link in Markdown. Its groups are the path and the anchor.
	link        = regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	pages := ManualPages(t)
	readme := string(Read(t, pages[0]))
	for _, page := range pages[1:] {
		linked := strings.Contains(readme, "(docs/"+filepath.Base(page))
		Expect(t, "the README leads to "+page, linked)
	}
	for _, page := range pages {
		text := string(Read(t, page))
		for _, groups := range link.FindAllStringSubmatch(text, -1) {
			if !leadsSomewhere(t, page, groups[1], groups[2]) {
				t.Errorf("%s: %s leads nowhere", page, groups[0])
			}
		}
	}
}

// leadsSomewhere reports whether a link on a page has a target. A link to the web is not followed.
func leadsSomewhere(t *testing.T, page, path, anchor string) bool {
	if strings.Contains(path, "://") {
		return true
	}
	target := page
	if path != "" {
		target = filepath.Join(filepath.Dir(page), path)
	}
	if !Exists(target) {
		return false
	}
	return anchor == "" || slices.Contains(anchorsOf(t, target), anchor)
}

// anchorsOf returns the anchor that GitHub gives to each heading of a page.
func anchorsOf(t *testing.T, page string) []string {
	text := string(Read(t, page))
	var anchors []string
	for _, groups := range heading.FindAllStringSubmatch(text, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(groups[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

package execstep

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// These are in bytes.
const (
	tailLength      = 2000
	longestLastLine = 400
)

// outputTail keeps the end of a command's output, for the message if it fails.
type outputTail struct{ kept []byte }

func (t *outputTail) Write(p []byte) (int, error) {
	t.kept = lastBytes(append(t.kept, p...), tailLength)
	return len(p), nil
}

func lastBytes(text []byte, most int) []byte { return text[max(0, len(text)-most):] }

// lastLine returns the last line that is not blank, or "".
func (t *outputTail) lastLine() string {
	text := string(lastBytes(t.kept, longestLastLine))
	text = strings.ToValidUTF8(text, "") // the cut may be within a letter
	text = strings.TrimSpace(text)
	return text[strings.LastIndexByte(text, '\n')+1:]
}

var (
	saysMissing  = regexp.MustCompile(`(?i)no such file|can(not|'t) (open|find)|not found|does not exist`)
	pathLike     = regexp.MustCompile(`[^\s'"‘’:,()\[\]]+`)
	hasExtension = regexp.MustCompile(`\w\.[A-Za-z]\w{0,9}$`)
)

// missingFile returns the last file that the output says is missing, and that the working folder
// indeed lacks, or "".
func (t *outputTail) missingFile(dir string) string {
	text := strings.ReplaceAll(string(t.kept), dir+"/", "")
	missing := ""
	for line := range strings.Lines(text) {
		aboutALibrary := strings.Contains(line, "shared object")
		if !saysMissing.MatchString(line) || aboutALibrary {
			continue
		}
		for _, name := range pathLike.FindAllString(line, -1) {
			if !filepath.IsLocal(name) || !hasExtension.MatchString(name) {
				continue
			}
			if _, err := os.Lstat(filepath.Join(dir, name)); err != nil {
				missing = name
			}
		}
	}
	return missing
}

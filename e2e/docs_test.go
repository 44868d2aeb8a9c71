package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// manual returns the README first, since the other pages go on from the files that it makes.
func manual(t testing.TB) []string {
	return append([]string{"../README.md"}, Must(filepath.Glob("../docs/*.md"))(t)...)
}

// block is a fenced block of a page. One that starts with a file's name in a comment is that file.
type block struct{ language, file, text string }

var fenced = regexp.MustCompile("(?ms)^```(\\w*)\n((?:# (\\S+\\.\\w+)\n)?.*?)^```")

func blocks(t testing.TB, page string) (all []block) {
	for _, found := range fenced.FindAllStringSubmatch(string(Read(t, page)), -1) {
		all = append(all, block{found[1], found[3], found[2]})
	}
	return all
}

// notRun lists the commands of the manual that its test cannot run, by a part of each, and what stands in.
var notRun = map[string]string{
	"go run ./cmd/ldfpg demo":   "TestDemo runs the demo",
	"go test ./...":             "it is this",
	"go install ":               "task test:install",
	"git config --global url.":  "task test:install sets the same through the environment",
	"SHA256SUMS":                "task test:install checks the sums",
	"ldfpg-*-linux-amd64":       "task test:install unpacks the archive",
	"helm install ":             "the chart's tests install each mode on a kube-apiserver",
	"go run ./examples/go-step": "TestAGoPluginRunsInItsOwnBinaryAndOnItsOwnQueue",
	"ldfpg run scans/":          "task test:paper runs the paper's scans",
}

// shortly makes the manual's commands quick, and keeps its servers on free loopback ports.
const shortly = `ldfpg() {
	case $1 in
	fit | demo | run) command ldfpg "$@" --set '*.train_steps=20' --set frames.stride=20 --set sample.samples=16 ;;
	sample) command ldfpg "$@" -n 16 ;;
	serve | worker) exec ldfpg "$@" --listen 127.0.0.1:0 ;;
	*) command ldfpg "$@" ;;
	esac
}
`

const authorsJSON = `import json, sys, mdtraj
md = mdtraj.load(sys.argv[2], top=sys.argv[1], stride=4)
json.dump({r.resSeq: {"heavy_atom_coords_per_frame": (10 * md.xyz[:, [a.index for a in r.atoms]]).tolist()} for r in md.top.residues}, sys.stdout)`

// newReader returns a desk with the example under the names that the manual gives to the user's files.
func newReader(t testing.TB) *desk {
	d := newDesk(t)
	topology, trajectory := Example(t)
	for name, target := range map[string]string{
		"topology.pdb": topology, "top.pdb": topology, "heavy_chain.pdb": topology, "run1.xtc": trajectory, "energy.py": example(t, "exec-openmm/energy.py"),
		"ensemble.xtc": "results/ensemble.xtc", "ensemble.pdb": "results/topology.pdb", "model.safetensors": "results/model.safetensors",
	} {
		OK(t, os.Symlink(target, d.path(name)))
	}
	return d
}

var ownFrames = sets("frames.topology=topology.pdb", "frames.trajectories=run1.xtc")

func TestEverySpecInTheManualPlans(t *testing.T) {
	d, found := newReader(t), 0
	for _, page := range manual(t) {
		for _, b := range blocks(t, page) {
			if b.file != "" {
				d.write(b.file, b.text)
			}
			if b.language == "yaml" {
				d.run(0, with([]string{"plan", d.write("shown.yaml", b.text)}, ownFrames...)...)
				found++
			}
		}
	}
	Equal(t, "specs were found", found > 5, true)
}

func TestInteropTheManualRunsAsItIsWritten(t *testing.T) {
	lab, d, bin := newTeam(t), newReader(t), t.TempDir()
	OK(t, os.Symlink(Must(os.Executable())(t), filepath.Join(bin, "ldfpg")))
	d.write("my_protein.json", string(Python(t, "-c", authorsJSON, d.path("topology.pdb"), d.path("run1.xtc"))))
	d.program, d.env = "bash", []string{"HOME=" + t.TempDir(), "PATH=" + bin + ":" + filepath.Dir(Env(t, "LDFPG_PYTHON")) + ":" + os.Getenv("PATH")}
	ours := strings.NewReplacer("https://s3.example.org", "http://"+lab.s3.Address, "YOUR_KEY", AccessKey, "YOUR_SECRET", SecretKey,
		"temporal.example.org:7233", lab.temporal.Address, "\\\n", " ", "trials: 40", "trials: 3", "a100: {preset: d2r}", "distance: [1, 20]")
	for _, page := range manual(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			shell := terminal{&desk{t, d.dir, d.env, d.program}, shortly}
			for _, b := range blocks(t, page) {
				b.text = ours.Replace(b.text)
				shell.follow(b)
			}
		})
	}
	Mentions(t, string(Read(t, d.path("trials.csv"))), "radius.nm")
	Mentions(t, string(Read(t, d.path("theirs.pdb"))), "ENDMDL")
}

// terminal is the shell in which a reader follows one page.
type terminal struct {
	*desk
	preamble string
}

func (s *terminal) follow(b block) {
	switch {
	case b.file != "":
		s.write(b.file, b.text)
	case b.language == "sh":
		for line := range strings.Lines(b.text) {
			s.enter(line)
		}
	case b.language == "python":
		s.enter("python " + s.write("shown.py", b.text))
	case b.language == "yaml" && !strings.Contains(b.text, "queue:"): // another's worker is the Go plugin's test
		s.enter(fmt.Sprint("ldfpg run ", s.write("shown.yaml", b.text), " ", strings.Join(ownFrames, " ")))
	case b.language != "yaml" && b.language != "go": // the Go plugin's test builds the example that the page abridges
		s.Errorf("no test runs a block of %q:\n%s", b.language, b.text)
	}
}

func (s *terminal) enter(line string) {
	for part, instead := range notRun {
		if strings.Contains(line, part) {
			s.Logf("not run (%s): %s", instead, line)
			return
		}
	}
	if strings.HasPrefix(line, "export ") {
		s.preamble += line
		return
	}
	p := s.start("-eo", "pipefail", "-c", s.preamble+line)
	switch {
	case strings.HasPrefix(line, "ldfpg worker"):
		p.untilItSays("worker ready")
	case strings.HasPrefix(line, "ldfpg serve"):
		p.untilItSays("Open that address")
		Equal(s, "the dashboard answers", Answers(strings.Split(p.stdout.String(), "?")[0]+"healthz"), true)
	default:
		p.wait(0)
	}
}

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	link, heading, unspoken := regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	for _, page := range manual(t) {
		Equal(t, "the README leads to "+page, page == "../README.md" || strings.Contains(string(Read(t, "../README.md")), "(docs/"+filepath.Base(page)), true)
		for _, found := range link.FindAllStringSubmatch(string(Read(t, page)), -1) {
			target, anchor := filepath.Join(filepath.Dir(page), found[1]), found[2]
			if found[1] == "" {
				target = page
			}
			named := func(h []string) bool {
				return strings.ReplaceAll(unspoken.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			}
			if !strings.Contains(found[1], "://") && (!exists(target) || anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(string(Read(t, target)), -1), named)) {
				t.Errorf("%s: %s leads nowhere", page, found[0])
			}
		}
	}
}

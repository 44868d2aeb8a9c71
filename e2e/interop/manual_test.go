package interop

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/ldfpg/ldfpg/e2e/harness"
	. "github.com/ldfpg/ldfpg/internal/testkit"
)

// notRun lists the commands of the manual that its test cannot run, by a part of each, and what
// stands in for them.
var notRun = map[string]string{
	"go run ./cmd/ldfpg demo":   "TestDemo runs the demo",
	"go test ./...":             "it would run itself",
	"go install ":               "task test:install",
	"git config --global url.":  "task test:install sets the same through the environment",
	"SHA256SUMS":                "task test:install checks the sums",
	"ldfpg-*-linux-amd64":       "task test:install unpacks the archive",
	"helm install ":             "the chart's tests install each mode on a kube-apiserver",
	"go run ./examples/go-step": "TestAGoPluginRunsInItsOwnBinaryAndOnItsOwnQueue",
	"ldfpg run scans/":          "task test:paper runs the paper's scans",
}

// quickLdfpg is a shell function that makes the manual's commands quick, and keeps its servers on
// free loopback ports.
const quickLdfpg = `ldfpg() {
	case $1 in
	fit | demo | run)
		command ldfpg "$@" --set '*.train_steps=20' --set frames.stride=20 --set sample.samples=16 ;;
	sample) command ldfpg "$@" -n 16 ;;
	serve | worker) exec ldfpg "$@" --listen 127.0.0.1:0 ;;
	*) command ldfpg "$@" ;;
	esac
}
`

// toAuthorsJSON prints a topology and its trajectory in the format of the paper's authors.
const toAuthorsJSON = `import json, sys, mdtraj
md = mdtraj.load(sys.argv[2], top=sys.argv[1], stride=4)
residues = {}
for residue in md.top.residues:
    atoms = [atom.index for atom in residue.atoms]
    angstroms = 10 * md.xyz[:, atoms]
    residues[residue.resSeq] = {"heavy_atom_coords_per_frame": angstroms.tolist()}
json.dump(residues, sys.stdout)`

func TestInteropTheManualRunsAsItIsWritten(t *testing.T) {
	lab := NewTeam(t)
	d := NewReadersDesk(t)
	authorsFile := Python(t, "-c", toAuthorsJSON, d.Path("topology.pdb"), d.Path("run1.xtc"))
	d.Write("my_protein.json", string(authorsFile))
	d.Program = "bash"
	d.Env = []string{"HOME=" + t.TempDir(), SearchFirst(ProgramFolder(t), pythonFolder(t))}

	adapt := strings.NewReplacer(
		// The manual's servers become the test's own.
		"https://s3.example.org", "http://"+lab.S3.Address,
		"temporal.example.org:7233", lab.Temporal.Address,
		"YOUR_KEY", AccessKey,
		"YOUR_SECRET", SecretKey,
		// Each command is on one line.
		"\\\n", " ",
		// A search is short, and a receptor's variable gives way to one that the example has.
		"trials: 40", "trials: 3",
		"a100: {preset: d2r}", "distance: [1, 20]",
	)
	for _, page := range ManualPages(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			shell := terminal{Desk: d.In(t), preamble: quickLdfpg}
			for _, block := range Blocks(t, page) {
				block.Text = adapt.Replace(block.Text)
				shell.follow(block)
			}
		})
	}
	Mentions(t, d.Read("trials.csv"), "radius.nm")
	Mentions(t, d.Read("theirs.pdb"), "ENDMDL")
}

// terminal is the shell in which a reader follows one page.
type terminal struct {
	*Desk
	// preamble is run before each line, since each line gets a shell of its own.
	preamble string
}

func (s *terminal) follow(block Block) {
	if block.File != "" {
		s.Write(block.File, block.Text)
		return
	}
	switch block.Language {
	case "sh":
		for line := range strings.Lines(block.Text) {
			s.enter(line)
		}
	case "python":
		s.enter("python " + s.Write("shown.py", block.Text))
	case "yaml":
		// A spec with a queue needs another's worker. The Go plugin's test runs such a one.
		if !strings.Contains(block.Text, "queue:") {
			spec := s.Write("shown.yaml", block.Text)
			command := Args{"ldfpg", "run", spec}.With(ReadersFrames...)
			s.enter(strings.Join(command, " "))
		}
	case "go":
		// The Go plugin's test builds the example that the page abridges.
	default:
		s.Errorf("no test runs a block of %q:\n%s", block.Language, block.Text)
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
	p := s.Start("-eo", "pipefail", "-c", s.preamble+line)
	switch {
	case strings.HasPrefix(line, "ldfpg worker"):
		p.UntilItSays("worker ready")
	case strings.HasPrefix(line, "ldfpg serve"):
		p.UntilItSays("Open that address")
		// The address comes through another pipe than the message, and may arrive after it.
		p.Until("its address", func() bool { return strings.HasSuffix(p.Stdout(), "\n") })
		address, _, _ := strings.Cut(p.Stdout(), "?")
		Expect(s, "the dashboard answers", Answers(address+"healthz"))
	default:
		p.Wait(Success)
	}
}

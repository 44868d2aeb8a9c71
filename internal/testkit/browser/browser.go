// Package browser drives pages in headless Chromium for tests. A console error, an uncaught
// exception or a request that leaves the page's own origin fails the test.
package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/ldfpg/ldfpg/internal/testkit"
)

// The widths of a laptop and a phone, in CSS pixels.
const (
	Wide   = 1280
	Narrow = 390
)

const (
	height   = 900
	patience = 60 * time.Second
)

// Page is a tab in a browser of its own, which ends with the test.
type Page struct {
	t         testing.TB
	tab       context.Context
	watch     *watch
	downloads string
}

// Open shows a loopback URL or a file at the width [Wide], in the Chromium that LDFPG_CHROMIUM
// names, or skips the test.
func Open(t testing.TB, address string) *Page {
	t.Helper()
	options := chromiumOptions(testkit.Env(t, "LDFPG_CHROMIUM"))
	origin := testkit.Must(url.Parse(asURL(t, address)))(t)
	allocator, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	tab, closeTab := chromedp.NewContext(allocator)
	p := &Page{t: t, tab: tab, watch: newWatch(origin), downloads: t.TempDir()}
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		for _, fault := range p.watch.take() {
			t.Errorf("browser: %s", fault)
		}
	})
	chromedp.ListenTarget(tab, p.watch.see)

	// The browser ends with the context of its first action, so that one must have no timeout.
	testkit.OK(t, chromedp.Run(tab))
	allowDownloads := cdpbrowser.SetDownloadBehavior(cdpbrowser.SetDownloadBehaviorBehaviorAllowAndName)
	p.Run(allowDownloads.WithDownloadPath(p.downloads).WithEventsEnabled(true))
	p.Resize(Wide)
	p.Go(address)
	return p
}

func chromiumOptions(program string) []chromedp.ExecAllocatorOption {
	return append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program),
		chromedp.WSURLReadTimeout(patience),
		// Chromium refuses to start as root with its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		// WebGL is drawn without a GPU.
		chromedp.Flag("use-angle", "swiftshader"),
		chromedp.Flag("enable-unsafe-swiftshader", true),
		// Nothing leaves the machine. A page's stray request is still seen, and fails the test.
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
}

// asURL turns a file's path into a URL, and leaves a URL as it is.
func asURL(t testing.TB, address string) string {
	parsed, err := url.Parse(address)
	if err == nil && parsed.Scheme != "" {
		return address
	}
	path := testkit.Must(filepath.Abs(address))(t)
	file := url.URL{Scheme: "file", Path: path}
	return file.String()
}

// Run carries out chromedp actions, for which Page has no method of its own.
func (p *Page) Run(actions ...chromedp.Action) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.tab, patience)
	defer cancel()
	testkit.OK(p.t, chromedp.Run(ctx, actions...))
}

// Go loads another address.
func (p *Page) Go(address string) {
	p.t.Helper()
	p.Run(chromedp.Navigate(asURL(p.t, address)))
	p.Until(`document.body?.ariaBusy !== "true"`) // a sweep's page unpacks its data after it has loaded
}

// Resize sets the viewport's width, and lets the page lay itself out.
func (p *Page) Resize(width int) {
	p.t.Helper()
	p.Run(chromedp.EmulateViewport(int64(width), height))
	const twoFramesLater = `new Promise(done =>
		requestAnimationFrame(() => requestAnimationFrame(() => done(true))))`
	Eval[bool](p, twoFramesLater)
}

// Eval returns the value of a JavaScript expression, or of the promise that it gives.
func Eval[T any](p *Page, expression string) T {
	p.t.Helper()
	var value T
	p.Run(chromedp.Evaluate(expression, &value, awaitPromise))
	return value
}

func awaitPromise(params *runtime.EvaluateParams) *runtime.EvaluateParams {
	return params.WithAwaitPromise(true)
}

// Until waits for a JavaScript expression to be truthy, also across a change of page.
func (p *Page) Until(expression string) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.tab, patience)
	defer cancel()
	for {
		var holds bool
		err := chromedp.Run(ctx, chromedp.Evaluate("Boolean("+expression+")", &holds))
		if err == nil && holds {
			return
		}
		if ctx.Err() != nil {
			shown := Eval[string](p, "document.body?.innerText ?? location.href")
			p.t.Fatalf("never true: %s\n%.1500s", expression, shown)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// element waits for the page's scripts and for the first element that a CSS selector matches. It
// returns a JavaScript expression for that element.
func (p *Page) element(selector string) string {
	p.t.Helper()
	expression := fmt.Sprintf("document.querySelector(%s)", p.quote(selector))
	p.Until(`document.readyState == "complete" && ` + expression)
	return expression
}

// quote returns text as a JavaScript string.
func (p *Page) quote(text string) []byte { return testkit.Must(json.Marshal(text))(p.t) }

// Text returns the text that an element shows.
func (p *Page) Text(selector string) string {
	p.t.Helper()
	script := fmt.Sprintf("(e => e.innerText ?? e.textContent)(%s)", p.element(selector))
	return Eval[string](p, script)
}

// Count returns how many elements match now.
func (p *Page) Count(selector string) int {
	p.t.Helper()
	script := fmt.Sprintf("document.querySelectorAll(%s).length", p.quote(selector))
	return Eval[int](p, script)
}

// Click clicks the middle of an element with the mouse, so a hidden or covered control does not
// work.
func (p *Page) Click(selector string) {
	p.t.Helper()
	script := fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "center", inline: "center", behavior: "instant"});
		const box = e.getClientRects()[0];
		return {x: box.x + box.width / 2, y: box.y + box.height / 2};
	})(%s)`, p.element(selector))
	middle := Eval[struct{ X, Y float64 }](p, script)
	p.Run(chromedp.MouseClickXY(middle.X, middle.Y))
}

// Set gives an input or a select a value, as a user would.
func (p *Page) Set(selector, value string) {
	p.t.Helper()
	script := fmt.Sprintf(`(e => {
		e.value = %s;
		for (const name of ["input", "change"]) e.dispatchEvent(new Event(name, {bubbles: true}));
		return e.value;
	})(%s)`, p.quote(value), p.element(selector))
	got := Eval[string](p, script)
	testkit.Equal(p.t, "the value of "+selector, got, value)
}

// Download clicks an element, and returns the name and the content of the file that this saves.
func (p *Page) Download(selector string) (name, content string) {
	p.t.Helper()
	p.Click(selector)
	select {
	case saved := <-p.watch.saved:
		return saved.SuggestedFilename, string(testkit.Read(p.t, p.downloads, saved.GUID))
	case <-time.After(patience):
		p.t.Fatalf("%s saved no file", selector)
		return "", ""
	}
}

// Faults returns and forgives the faults so far, for a test that provokes one.
func (p *Page) Faults() []string { return p.watch.take() }

// Look fails if the page scrolls sideways, wide or narrow. If LDFPG_SCREENSHOTS names a folder, it
// saves the whole page there as NAME-wide.png and NAME-narrow.png.
func (p *Page) Look(name string) {
	p.t.Helper()
	for label, width := range map[string]int{"wide": Wide, "narrow": Narrow} {
		p.Resize(width)
		if dir := os.Getenv("LDFPG_SCREENSHOTS"); dir != "" {
			p.Screenshot(filepath.Join(dir, name+"-"+label+".png"))
		}
		got := Eval[int](p, "document.documentElement.scrollWidth")
		if got > width {
			p.t.Errorf("%s is %d pixels wide in a window of %d", name, got, width)
		}
	}
	p.Resize(Wide)
}

// Screenshot saves the whole page as PNG.
func (p *Page) Screenshot(path string) {
	p.t.Helper()
	var png []byte
	p.Run(chromedp.FullScreenshot(&png, 100))
	testkit.Write(p.t, filepath.Dir(path), filepath.Base(path), png)
}

package browser

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
)

// watch gathers a tab's faults and downloads from its events.
type watch struct {
	origin *url.URL
	begun  map[string]*cdpbrowser.EventDownloadWillBegin
	saved  chan *cdpbrowser.EventDownloadWillBegin

	mu     sync.Mutex
	faults []string
}

func newWatch(origin *url.URL) *watch {
	return &watch{
		origin: origin,
		begun:  map[string]*cdpbrowser.EventDownloadWillBegin{},
		saved:  make(chan *cdpbrowser.EventDownloadWillBegin, 64),
	}
}

func (w *watch) see(event any) {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		w.fault("%s", e.ExceptionDetails.Error())
	case *runtime.EventConsoleAPICalled:
		if e.Type == runtime.APITypeError || e.Type == runtime.APITypeAssert {
			w.fault("console error:%s", consoleText(e))
		}
	case *log.EventEntryAdded:
		if e.Entry.Level == log.LevelError {
			w.fault("console error: %s %s", e.Entry.Text, e.Entry.URL)
		}
	case *network.EventRequestWillBeSent:
		if !w.own(e.Request.URL) {
			w.fault("outside request: %s", e.Request.URL)
		}
	case *network.EventWebSocketCreated:
		w.fault("web socket: %s", e.URL)
	case *cdpbrowser.EventDownloadWillBegin:
		w.begun[e.GUID] = e
	case *cdpbrowser.EventDownloadProgress:
		begun := w.begun[e.GUID]
		if begun != nil && e.State == cdpbrowser.DownloadProgressStateCompleted {
			delete(w.begun, e.GUID)
			w.saved <- begun
		}
	}
}

func consoleText(call *runtime.EventConsoleAPICalled) string {
	text := ""
	for _, arg := range call.Args {
		text += " " + string(arg.Value) + arg.Description
	}
	return text
}

// own reports whether an address is the page's. A file owns only itself, since it must work alone.
func (w *watch) own(address string) bool {
	scheme, _, _ := strings.Cut(address, ":")
	if slices.Contains([]string{"data", "blob", "about"}, scheme) {
		return true
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	if parsed.Scheme == "file" {
		return parsed.Path == w.origin.Path
	}
	return parsed.Scheme == w.origin.Scheme && parsed.Host == w.origin.Host
}

func (w *watch) fault(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.faults = append(w.faults, fmt.Sprintf(format, args...))
}

// take returns the faults so far, and forgets them.
func (w *watch) take() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	faults := w.faults
	w.faults = nil
	return faults
}

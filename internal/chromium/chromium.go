// Package chromium finds the system's Chrome, Chromium or Edge, and says how to
// start it: over a pipe, and with none of its own traffic.
package chromium

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/chromedp/chromedp"
)

// ErrNotFound means that the system has no browser that this package knows.
var ErrNotFound = errors.New("no Chrome, Chromium or Edge was found: install one, or give its path")

// Find returns the path of the first browser that is installed.
func Find() (string, error) {
	for _, name := range candidates() {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", ErrNotFound
}

func candidates() []string {
	var paths []string
	switch runtime.GOOS {
	case "darwin":
		for _, app := range []string{"Google Chrome", "Chromium", "Microsoft Edge"} {
			for _, root := range []string{"/", os.Getenv("HOME")} {
				paths = append(paths, filepath.Join(root, "Applications", app+".app", "Contents", "MacOS", app))
			}
		}
	case "windows":
		for _, program := range []string{
			`Google\Chrome\Application\chrome.exe`, `Chromium\Application\chrome.exe`, `Microsoft\Edge\Application\msedge.exe`,
		} {
			for _, root := range []string{"ProgramFiles", "ProgramFiles(x86)", "LocalAppData"} {
				if dir := os.Getenv(root); dir != "" {
					paths = append(paths, filepath.Join(dir, program))
				}
			}
		}
	}
	return append(paths, "google-chrome", "google-chrome-stable", "chromium", "chromium-browser",
		"microsoft-edge", "microsoft-edge-stable", "chrome", "msedge")
}

// Launch says how to start a browser.
type Launch struct {
	Path string
	// DataDir holds cookies and settings. If empty, a temporary folder does.
	DataDir  string
	Headless bool
	// LoopbackOnly leaves the browser unable to reach any other machine.
	LoopbackOnly bool
	// JoinFrames runs the frames of other sites in their page's process, where a
	// script can be put in them before they start. It gives up site isolation.
	JoinFrames bool
}

// Options returns the options for [chromedp.NewExecAllocator]. They name no
// debugging port, so chromedp uses a pipe.
func (l Launch) Options() []chromedp.ExecAllocatorOption {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(l.Path),
		chromedp.WindowSize(1280, 900),
		chromedp.ModifyCmdFunc(ownGroup),
		chromedp.Flag("disable-site-isolation-trials", l.JoinFrames),
		// Chromium cannot start its sandbox as root. Everyone else keeps it.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("password-store", "basic"),
		chromedp.Flag("disable-features", strings.Join([]string{
			// These listen for devices on the local network.
			"MediaRouter", "DialMediaRouteProvider",
			// These call the browser's maker.
			"Translate", "OptimizationHints", "AutofillServerCommunication", "NetworkTimeServiceQuerying",
			"OptimizationGuideOnDeviceModel", "OptimizationGuideModelExecution",
			// These keep a page alive, or load one, out of sight.
			"BackForwardCache", "Prerender2",
			// These draw parts of the window as web pages, at a process each.
			"WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "InitialWebUI", "WebUIReloadButton", "PreloadTopChromeWebUI",
		}, ",")),
	}
	for _, name := range []string{
		// Sites can see that the browser is automated, and it offers to save no password.
		"enable-automation",
		"no-first-run", "no-default-browser-check", "use-mock-keychain", "hide-crash-restore-bubble",
		"disable-background-networking", "disable-component-update", "disable-sync", "disable-breakpad",
		"disable-domain-reliability", "disable-client-side-phishing-detection", "disable-default-apps",
		"disable-extensions", "disable-component-extensions-with-background-pages", "metrics-recording-only",
		// The browser repeats requests that fail over QUIC, and reloads pages that fail to load.
		"disable-quic", "disable-auto-reload",
		// A covered window must go on working.
		"disable-background-timer-throttling", "disable-backgrounding-occluded-windows", "disable-renderer-backgrounding",
		"disable-dev-shm-usage",
	} {
		options = append(options, chromedp.Flag(name, true))
	}
	if l.DataDir != "" {
		options = append(options, chromedp.UserDataDir(l.DataDir))
	}
	if l.Headless {
		options = append(options, chromedp.Flag("headless", true), chromedp.Flag("mute-audio", true), chromedp.Flag("disable-gpu", true))
	}
	if l.LoopbackOnly {
		options = append(options, chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.*.*.*, EXCLUDE ::1, EXCLUDE localhost, EXCLUDE *.localhost"))
	}
	return options
}

// HasDisplay reports whether a window could be shown.
func HasDisplay() bool {
	return runtime.GOOS == "windows" || runtime.GOOS == "darwin" || os.Getenv("DISPLAY") != "" || os.Getenv("WAYLAND_DISPLAY") != ""
}

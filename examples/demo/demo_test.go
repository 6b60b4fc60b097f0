package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orderonce/orderonce/internal/demoshop"
	"github.com/orderonce/orderonce/orderqueue"
)

func TestTheDemoTellsItsStoryAndLeavesItsEvidence(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	dir := t.TempDir()
	if err := run(t.Context(), &out, dir, false); err != nil {
		t.Fatalf("%v\n%s", err, &out)
	}
	for _, want := range []string{"makes no second one", "needs_human", "is killed", "3,500 yen", "5 presses and took 5 orders", "They agree", dir} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the story lacks %q:\n%s", want, &out)
		}
	}
	if folders, _ := filepath.Glob(filepath.Join(dir, "*", "evidence", "*", "01-*.html")); len(folders) != 6 {
		t.Errorf("evidence of six tasks was expected, not %v", folders)
	}
}

func TestServeStaysUpWithAConsoleThatThePrintedTokenOpens(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	printed, out := io.Pipe()
	dir, ended := t.TempDir(), make(chan error, 1)
	go func() {
		ended <- run(ctx, out, dir, true)
		out.Close()
	}()
	told := map[string]string{}
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		if words := strings.Fields(lines.Text()); len(words) == 2 {
			told[words[0]] = words[1]
		}
		if strings.Contains(lines.Text(), "Ctrl-C") {
			page := signIn(t, told["console"], told["token"])
			for _, task := range []string{"over-limit", "unpaid", "in-doubt"} {
				if !strings.Contains(page, task) {
					t.Errorf("the console's first page lacks the task %s", task)
				}
			}
			interrupt()
		}
	}
	if err := <-ended; err != nil || ctx.Err() == nil {
		t.Errorf("the demo ended with %v; interrupted: %t", err, ctx.Err() != nil)
	}
}

func signIn(t *testing.T, console, token string) (firstPage string) {
	jar, _ := cookiejar.New(nil) // it has no error to give
	resp, err := (&http.Client{Jar: jar}).PostForm(console+"sign-in", url.Values{"token": {token}})
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestTheDemoFailsWhenShopAndGatewayDisagree(t *testing.T) {
	task := orderqueue.Task{
		ID: "t", Status: orderqueue.StatusSucceeded, Intent: []byte(`{"item_url": "tea"}`),
		Facts: orderqueue.Facts{SiteOrderID: "D-1", PayableYen: new(int64(1000))},
	}
	sale := func(number, item string, total int64) demoshop.Sale {
		return demoshop.Sale{OrderNumber: number, ItemURL: item, TotalYen: total}
	}
	own := sale("D-1", "tea", 1000)
	for name, c := range map[string]struct {
		ledger  []demoshop.Sale
		presses int
		want    error
	}{
		"all is well":     {[]demoshop.Sale{own}, 1, nil},
		"bought twice":    {[]demoshop.Sale{own, sale("D-2", "tea", 1000)}, 2, errDisagree},
		"pressed twice":   {[]demoshop.Sale{own}, 2, errDisagree},
		"never bought":    {nil, 1, errDisagree},
		"another number":  {[]demoshop.Sale{sale("D-2", "tea", 1000)}, 1, errDisagree},
		"another amount":  {[]demoshop.Sale{sale("D-1", "tea", 2000)}, 1, errDisagree},
		"a task-less one": {[]demoshop.Sale{own, sale("D-2", "rice", 1000)}, 1, errDisagree},
	} {
		if err := checkLedger(io.Discard, []orderqueue.Task{task}, c.ledger, c.presses); !errors.Is(err, c.want) {
			t.Errorf("%s: %v, want %v", name, err, c.want)
		}
	}
}

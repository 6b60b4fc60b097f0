package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"
	"unicode"

	"github.com/orderonce/orderonce/internal/display"
	"github.com/orderonce/orderonce/internal/yen"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/browser"
	"github.com/orderonce/orderonce/trading/journal"
)

type statusCommand struct {
	JSON    bool `help:"Print JSON, for scripts."`
	Offline bool `help:"Read only the journal, and do not ask the shop whether the account is signed in."`
}

type status struct {
	WorkerID string          `json:"worker_id"`
	Site     string          `json:"site"`
	Account  string          `json:"account"`
	Mode     orderqueue.Mode `json:"mode"`
	// SignIn is signed_in, signed_out or unknown, and SignInDetail says why.
	SignIn       string `json:"sign_in"`
	SignInDetail string `json:"sign_in_detail,omitzero"`
	Profile      string `json:"profile,omitzero"`
	JournalPath  string `json:"journal_path"`
	// Journal is nil until the worker has served.
	Journal *trading.Status `json:"journal"`
}

func (c *statusCommand) Run(ctx context.Context, a *app) (err error) {
	st := status{
		WorkerID: a.worker.WorkerID, Site: a.worker.SiteName, Account: a.worker.Account, Mode: a.worker.Mode,
		SignIn: "unknown", SignInDetail: "the shop was not asked", JournalPath: a.journalPath,
	}
	st.Journal, err = readJournal(ctx, a.journalPath)
	if err != nil {
		return fmt.Errorf("RAKUTEN_TRADING_DB_PATH: %w", err)
	}
	// A shop that cannot be opened is part of the status, and must not hide the journal.
	if err := a.withShop(func(s shop) error {
		if a.browser.Profile != nil {
			st.Profile = describeRehearsal(s.browser.Rehearsed())
		}
		if !c.Offline {
			st.SignIn, st.SignInDetail = describeSignIn(a.checkSignIn(ctx, s))
		}
		return nil
	}); err != nil {
		st.SignIn, st.SignInDetail = describeSignIn(err)
	}
	if c.JSON {
		encoder := json.NewEncoder(a.out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(st)
	}
	return st.print(a.out)
}

func readJournal(ctx context.Context, path string) (*trading.Status, error) {
	store, err := journal.OpenReadOnly(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer store.Close()
	st, err := trading.ReadStatus(ctx, store)
	return &st, err
}

func describeSignIn(err error) (state, detail string) {
	switch {
	case err == nil:
		return "signed_in", ""
	case errors.Is(err, trading.ErrSignedOut):
		return "signed_out", "run " + name + " login"
	case errors.Is(err, browser.ErrInUse):
		return "unknown", "a running worker has the browser; if it is signed out, it says so as not ready"
	}
	return "unknown", err.Error()
}

func describeRehearsal(at time.Time, err error) string {
	if err != nil {
		return err.Error()
	}
	return "rehearsed " + formatTime(at)
}

func (st status) print(out io.Writer) error {
	t := new(tables)
	t.row("Worker", st.WorkerID)
	t.row("Site", st.Site)
	t.row("Account", st.Account)
	t.row("Mode", string(st.Mode))
	t.row("Sign-in", strings.TrimSuffix(strings.ReplaceAll(st.SignIn, "_", " ")+": "+st.SignInDetail, ": "))
	if st.Profile != "" {
		t.row("Profile", st.Profile)
	}
	if st.Journal == nil {
		t.row("Journal", "none yet at "+st.JournalPath)
	} else {
		t.row("Journal", st.JournalPath+", since "+formatTime(st.Journal.StartedAt))
		if j := st.Journal; !j.StartedAt.IsZero() && (j.Site != st.Site || j.Account != st.Account) {
			t.row("Warning", fmt.Sprintf("the journal belongs to account %q at %q, so this worker cannot use it", j.Account, j.Site))
		}
		t.journal(st.Journal)
	}
	t.endTable()
	_, err := fmt.Fprintln(out, strings.Join(t.lines, "\n"))
	return err
}

// tables is the lines so far, and the rows of the table that comes next.
type tables struct {
	lines []string
	rows  [][]string
}

func (t *tables) endTable() { t.lines, t.rows = append(t.lines, display.Table(nil, t.rows)...), nil }

func (t *tables) journal(j *trading.Status) {
	if j.NotReady != "" {
		t.row("Not ready", j.NotReady)
	}
	if j.Reads.Day != "" {
		t.row("Reads", fmt.Sprintf("%d on %s, %d of them in the background", j.Reads.Total, j.Reads.Day, j.Reads.Background))
	}
	t.section("Open tasks", len(j.Open), "TASK", "STATE", "OUTCOME", "ORDER", "TOTAL", "DETAIL")
	for _, e := range j.Open {
		t.row(e.TaskID, string(e.State), string(e.Outcome), e.SiteOrderID, total(e.Payable, e.PayableYen), e.Detail)
	}
	t.section("Outbox", len(j.Outbox), "TASK", "SINCE", "MESSAGE", "PARKED BECAUSE")
	for _, m := range j.Outbox {
		t.row(m.TaskID, formatTime(m.At), describeMessage(m), m.Parked)
	}
	t.section("Orders that belong to no task", len(j.Orphans), "ORDER", "PLACED", "TOTAL", "MAY BELONG TO")
	for _, o := range j.Orphans {
		t.row(o.Order.Number, formatTime(o.Order.PlacedAt), total(o.Order.Total, o.Order.TotalYen), strings.Join(o.MaybeTasks, " "))
	}
	t.section("Jobs", len(j.Jobs), "JOB", "LAST SUCCESS", "NEXT", "LAST FAILURE", "ERROR")
	for _, job := range j.Jobs {
		t.row(job.Name, formatTime(job.LastSuccessAt), formatTime(job.NextAt), formatTime(job.LastErrorAt), job.LastError)
	}
}

func (t *tables) section(title string, rows int, columns ...string) {
	t.endTable()
	t.lines = append(t.lines, "", fmt.Sprintf("%s: %d", title, rows))
	if rows > 0 {
		t.row(columns...)
	}
}

// row runs the lines of a cell together, since errors and text from a shop's page have several.
func (t *tables) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = strings.Join(strings.FieldsFunc(cell, unicode.IsControl), " ")
	}
	t.rows = append(t.rows, cells)
}

func describeMessage(m trading.Message) string {
	if m.Report != nil {
		return "report " + cmp.Or(string(m.Report.Outcome), string(m.Report.State))
	}
	return "alert " + string(m.Notice.Kind)
}

// total takes both forms of an amount, as older records have only the one for yen.
func total(money orderqueue.Money, inYen *int64) string {
	if inYen != nil {
		return yen.Format(*inYen) + " JPY"
	}
	return money.String()
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format("2006-01-02 15:04:05 MST")
}

package promises

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/orderonce/orderonce/accountquery"
	"github.com/orderonce/orderonce/evidence"
	"github.com/orderonce/orderonce/internal/rig/pgtest"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/orderqueue/fx"
	"github.com/orderonce/orderonce/orderqueue/ordersql/postgres"
	"github.com/orderonce/orderonce/orderqueue/webhook"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/browser"
)

// contents is everything in an installation, as the public API gives it.
type contents struct {
	At          time.Time                       `json:"at"`
	Tasks       map[string]orderqueue.Task      `json:"tasks"`
	Events      []orderqueue.Event              `json:"events"`
	Alerts      []orderqueue.Alert              `json:"alerts"`
	Health      orderqueue.Health               `json:"health"`
	Queries     []accountquery.Query            `json:"queries"`
	Deliveries  []webhook.Delivery              `json:"deliveries"`
	Rates       []fx.Change                     `json:"rates"`
	Header      trading.Header                  `json:"header"`
	Entries     []trading.Entry                 `json:"entries"`
	Transitions map[string][]trading.Transition `json:"transitions"`
	Outbox      []trading.Message               `json:"outbox"`
	Orphans     []trading.Orphan                `json:"orphans"`
	Evidence    map[string][]evidence.Saved     `json:"evidence"`
	// Profile is the digest, since a new one would void the owner's rehearsal.
	Profile string `json:"profile"`
}

func (in *installation) contents() contents {
	t, ctx, all := in.t, in.t.Context(), orderqueue.Paging{Limit: 500}
	c := contents{
		At:          in.clock.Now(),
		Tasks:       map[string]orderqueue.Task{},
		Events:      must(in.queue.Events(ctx, orderqueue.EventFilter{Limit: all.Limit}))(t).Items,
		Alerts:      must(in.queue.Alerts(ctx, orderqueue.AlertFilter{All: true, Paging: all}))(t).Items,
		Health:      must(in.queue.Health(ctx))(t),
		Deliveries:  must(in.webhooks.List(ctx, webhook.Filter{Paging: all}))(t).Items,
		Rates:       must(in.rates.History(ctx, "USD", time.Time{}))(t),
		Header:      must(in.journal.Header(ctx))(t),
		Entries:     must(in.journal.Entries(ctx, time.Time{}))(t),
		Transitions: map[string][]trading.Transition{},
		Outbox:      must(in.journal.Outbox(ctx))(t),
		Orphans:     must(in.journal.Orphans(ctx))(t),
		Evidence:    map[string][]evidence.Saved{},
		Profile:     must(browser.LoadProfile(filepath.Join(in.dir, "profile.yaml")))(t).Digest(),
	}
	for _, task := range must(in.queue.List(ctx, orderqueue.Filter{Paging: all}))(t).Items {
		c.Tasks[task.ID] = must(in.queue.Get(ctx, task.ID))(t)
	}
	for _, query := range must(in.queries.List(ctx, accountquery.Filter{}))(t).Items {
		c.Queries = append(c.Queries, must(in.queries.Get(ctx, query.ID))(t))
	}
	for _, entry := range c.Entries {
		id := entry.TaskID
		c.Transitions[id] = must(in.journal.Transitions(ctx, id))(t)
		if known := must(in.journal.Evidence(ctx, id))(t); len(known) > 0 {
			if problems := must(in.evidence.Verify(id, known...))(t); len(problems) > 0 {
				t.Errorf("the evidence of %s: %v", id, problems)
			}
			c.Evidence[id] = must(in.evidence.Steps(id))(t)
		}
	}
	return c
}

// eachStored runs a test on a copy of each version's files, with each kind of database.
func eachStored(t *testing.T, test func(t *testing.T, in *installation, recorded []byte)) {
	versions := must(filepath.Glob("testdata/v*"))(t)
	if len(versions) == 0 {
		t.Fatal("there are no stored files to open")
	}
	for _, version := range versions {
		for _, database := range []string{"SQLite", "PostgreSQL"} {
			t.Run(filepath.Base(version)+" on "+database, func(t *testing.T) {
				dir := t.TempDir()
				check(t, os.CopyFS(dir, os.DirFS(version)))
				recorded := []byte(read(t, dir, "contents.json"))
				var then struct{ At time.Time }
				check(t, json.Unmarshal(recorded, &then))
				if database == "SQLite" {
					test(t, install(t, dir, openSQLite(t, dir), then.At), recorded)
					return
				}
				url := pgtest.URL(t)
				must(pgtest.Connect(t, url).DB.ExecContext(t.Context(), read(t, dir, "gateway.sql")))(t)
				test(t, install(t, dir, must(postgres.Open(t.Context(), url))(t), then.At), recorded)
			})
		}
	}
}

func TestWhatAReleaseStoredOpensWhole(t *testing.T) {
	eachStored(t, func(t *testing.T, in *installation, recorded []byte) {
		for _, loss := range losses("", recorded, must(json.Marshal(in.contents()))(t)) {
			t.Error(loss)
		}
	})
}

func TestWhatAReleaseStoredStillPreventsASecondOrder(t *testing.T) {
	eachStored(t, func(t *testing.T, in *installation, _ []byte) {
		ctx := t.Context()
		if receipt := must(in.queue.Submit(ctx, in.order("shipped")))(t); receipt.Created {
			t.Error("an old id made a new task")
		}
		claim := orderqueue.Claim{TaskID: "pressed", WorkerID: "another", ClaimID: "another"}
		must(in.queue.Reclaim(ctx, claim))(t)
		if _, err := in.queue.Permit(ctx, orderqueue.PermitRequest{Claim: claim, RequestID: "again"}); !errors.Is(err, orderqueue.ErrPermitRefused) {
			t.Errorf("asking for a second permit gave %v", err)
		}
		in.clock.Advance(6 * time.Minute)
		must(in.queue.Reclaim(ctx, orderqueue.Claim{TaskID: "pressed", WorkerID: workerID}))(t)

		// This shop lists none of the old orders, so only the stored records stop a press.
		for range 4 {
			in.work()
			in.clock.Advance(time.Minute)
		}
		if task := must(in.queue.Get(ctx, "pressed"))(t); task.Status != orderqueue.StatusNeedsHuman || !task.MayHaveSubmitted {
			t.Errorf("the task in doubt is %s, with may_have_submitted %v", task.Status, task.MayHaveSubmitted)
		}
		if sales := in.shop.Ledger(); len(sales) != 1 || sales[0].Intent.ExpectedTitle != "waiting" {
			t.Errorf("the shop took %+v, want the waiting task's order alone", sales)
		}
	})
}

// losses lists where got differs from want. An object may have gained members.
func losses(path string, want, got json.RawMessage) (lost []string) {
	var wantMembers, gotMembers map[string]json.RawMessage
	if json.Unmarshal(want, &wantMembers) == nil && wantMembers != nil && json.Unmarshal(got, &gotMembers) == nil && gotMembers != nil {
		for name, member := range wantMembers {
			lost = append(lost, losses(path+"/"+name, member, gotMembers[name])...)
		}
		return lost
	}
	var wantItems, gotItems []json.RawMessage
	if json.Unmarshal(want, &wantItems) == nil && len(wantItems) > 0 && json.Unmarshal(got, &gotItems) == nil && len(gotItems) == len(wantItems) {
		for i := range wantItems {
			lost = append(lost, losses(fmt.Sprint(path, "/", i), wantItems[i], gotItems[i])...)
		}
		return lost
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, want); err != nil || !bytes.Equal(compact.Bytes(), got) {
		return []string{fmt.Sprintf("%s was %.200s, and is now %.200s", path, compact.Bytes(), got)}
	}
	return nil
}

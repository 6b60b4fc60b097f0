package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strconv"
	"time"

	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/orderqueue"
	"github.com/orderonce/orderonce/trading"
	"github.com/orderonce/orderonce/trading/orderfile"
)

type submitCommand struct {
	File       string   `arg:"" optional:"" help:"A CSV, JSON or JSON Lines file of orders, or - for standard input."`
	Check      bool     `help:"Check everything and show what would be submitted, but submit nothing."`
	Batch      string   `default:"order" placeholder:"NAME" help:"An order without an id gets one made of this name and its content. A new name orders the same things again."`
	AnyIntent  bool     `help:"Do not hold an intent with an item_url to the rules of order-worker."`
	Encoding   string   `placeholder:"NAME" help:"The file's encoding, such as shift_jis, gbk or windows-1252, unless it is UTF-8 or has a BOM."`
	SkipColumn []string `sep:"none" placeholder:"NAME" help:"Leave this column of a CSV file out. Repeatable."`
	Currency   string   `placeholder:"CODE" help:"The currency of a max_total in a CSV file, or of --max-total, that names none."`

	Order orderFlags `embed:"" group:"One order, in place of a file"`
}

type orderFlags struct {
	ID             string          `help:"Your id for the task."`
	Site           string          `help:"The shop. The default is RAKUTEN_SITE, or else rakuten."`
	Mode           orderqueue.Mode `help:"live, which is the default, or dry_run."`
	Account        string          `help:"Buy only on this account."`
	Worker         string          `help:"Give it only to this worker."`
	Priority       int             `help:"Higher goes first."`
	ExpiresAt      time.Time       `placeholder:"TIME" help:"Do not buy after this, as in 2026-08-01T12:00:00+09:00."`
	NotBefore      time.Time       `placeholder:"TIME" help:"Do not start before this."`
	Kind           string          `help:"The label that chooses the worker's handler."`
	Hold           string          `placeholder:"REASON" help:"Hold the task until someone else approves it."`
	RequestedBy    string          `placeholder:"NAME" help:"With --hold: who may not approve. The default is your login name."`
	SettleCurrency string          `placeholder:"CODE" help:"Lock the exchange rate of this currency."`
	Metadata       []string        `sep:"none" placeholder:"NAME=VALUE" help:"Your own note on the task. Repeatable."`

	Item   itemFlags `embed:""`
	Intent string    `placeholder:"JSON" help:"The whole intent, in place of --item-url and the flags after it."`
}

type itemFlags struct {
	ItemURL       string   `name:"item-url" placeholder:"URL" help:"The item to buy."`
	Quantity      *int     `placeholder:"N" help:"How many; 1 by default."`
	Variant       string   `placeholder:"ID" help:"The item's variant."`
	Option        []string `sep:"none" placeholder:"NAME=VALUE" help:"A choice that the item asks for. Repeatable."`
	MaxTotal      string   `xor:"limit" placeholder:"AMOUNT" help:"The limit for the whole order, as in '12.50 USD'."`
	MaxTotalYen   *int64   `xor:"limit" type:"yen" placeholder:"YEN" help:"The same limit, in yen."`
	Checkout      []string `sep:"none" placeholder:"NAME=VALUE" help:"A value that the shop's checkout takes, such as a city or a coupon. Repeatable."`
	ExpectedTitle string   `placeholder:"TEXT" help:"Stop unless the item's title contains this."`
	NoPay         bool     `help:"Count an unpaid order as a success."`
}

func (c *submitCommand) Run(ctx context.Context, a *app) error {
	var current *progress
	step := func(verb string, work func() error) error {
		current = a.progress(verb)
		defer current.end()
		return work()
	}
	importer, err := orderfile.New(orderfile.Config{
		Batch: c.Batch, AnyIntent: c.AnyIntent, Encoding: c.Encoding, Site: a.site, Currency: c.Currency, SkipColumns: c.SkipColumn,
		Location: a.zone, Now: a.now,
		Note:     func(remark string) { a.notef("%s", remark) },
		Progress: func(done, total int) { current.show(done, total) },
		OptionNames: map[string]string{
			"Batch": "--batch", "AnyIntent": "--any-intent", "Encoding": "--encoding", "Currency": "--currency", "SkipColumns": "--skip-column",
		},
	})
	var orders []*orderfile.Order
	if err == nil {
		err = step("checked", func() (err error) { orders, err = c.read(ctx, importer, a); return err })
	}
	if err != nil {
		return notSubmitted(cmp.Or(ctx.Err(), cli.Usage(err)))
	}
	if err := step("looked up", func() error { return importer.Compare(ctx, a.orders, orders) }); err != nil {
		return notSubmitted(err)
	}
	if !c.Check {
		err = step("submitted", func() error { return importer.Submit(ctx, a.orders, orders) })
		if err != nil {
			err = fmt.Errorf("%w. Running the same command again is safe, and submits only what is missing", err)
		}
	}
	return errors.Join(err, c.report(a, orders, err == nil))
}

// notSubmitted lets a fault of the file decide the exit code, even after a conflict.
func notSubmitted(err error) error {
	if errors.Is(err, orderqueue.ErrInvalid) {
		err = cli.Usage(err)
	}
	return fmt.Errorf("nothing was submitted:\n%w", err)
}

func (c *submitCommand) read(ctx context.Context, importer *orderfile.Importer, a *app) ([]*orderfile.Order, error) {
	switch {
	case c.File == "" && (c.Encoding != "" || c.SkipColumn != nil):
		return nil, errors.New("--encoding and --skip-column are for a file")
	case c.File == "":
		order, err := c.Order.order(importer, a.site, c.Currency)
		return []*orderfile.Order{order}, err
	case !reflect.ValueOf(c.Order).IsZero():
		// An ignored --mode dry_run would buy.
		return nil, errors.New("the flags of one order do not apply to a file; put those fields in each of its orders")
	case c.File == "-":
		return importer.Read(ctx, a.stdin)
	}
	file, err := os.Open(c.File)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return importer.Read(ctx, file)
}

func (f orderFlags) order(importer *orderfile.Importer, defaultSite, currency string) (*orderfile.Order, error) {
	intent, err := f.intent(importer, currency)
	if err != nil {
		return nil, err
	}
	metadata, err := pairs("--metadata", f.Metadata)
	if err != nil {
		return nil, err
	}
	hold, err := f.hold()
	if err != nil {
		return nil, err
	}
	return importer.Check(orderqueue.Request{
		ID: f.ID, Site: cmp.Or(f.Site, defaultSite), Intent: intent, Priority: f.Priority, Mode: f.Mode, Account: f.Account,
		AssignedWorker: f.Worker, ExpiresAt: f.ExpiresAt, Metadata: metadata, SettleCurrency: f.SettleCurrency,
		NotBefore: f.NotBefore, Kind: f.Kind, Hold: hold,
	})
}

func (f orderFlags) hold() (*orderqueue.Hold, error) {
	switch {
	case f.Hold == "" && f.RequestedBy != "":
		return nil, errors.New("--requested-by goes only with --hold")
	case f.Hold == "":
		return nil, nil
	}
	requester, err := nameOrLogin("--requested-by", f.RequestedBy)
	return &orderqueue.Hold{RequestedBy: requester, Reason: f.Hold}, err
}

func (f orderFlags) intent(importer *orderfile.Importer, currency string) (json.RawMessage, error) {
	item := f.Item
	switch {
	case f.Intent != "" && !reflect.ValueOf(item).IsZero():
		return nil, errors.New("--intent is the whole intent, so it does not go with --item-url, --quantity and the like")
	case currency != "" && item.MaxTotal == "":
		return nil, errors.New("--currency is for --max-total or a CSV file; to lock a rate, give --settle-currency")
	case f.Intent != "":
		var intent json.RawMessage
		if err := json.Unmarshal([]byte(f.Intent), &intent); err != nil {
			return nil, fmt.Errorf("--intent: malformed JSON: %w", err)
		}
		return intent, nil
	case item.ItemURL == "":
		return nil, errors.New("give a file, --item-url or --intent")
	case item.Quantity != nil && *item.Quantity < 1:
		return nil, errors.New("--quantity: must be 1 or more")
	}
	options, err := pairs("--option", item.Option)
	if err != nil {
		return nil, err
	}
	checkout, err := pairs("--checkout", item.Checkout)
	if err != nil {
		return nil, err
	}
	intent := trading.Intent{
		ItemURL: item.ItemURL, Quantity: *cmp.Or(item.Quantity, new(1)), VariantID: item.Variant, Options: options,
		MaxTotalYen: item.MaxTotalYen, ExpectedTitle: item.ExpectedTitle, Checkout: checkout,
	}
	if item.MaxTotal != "" {
		intent.MaxTotal, err = importer.ParseLimit(item.MaxTotal)
		if err != nil {
			return nil, fmt.Errorf("--max-total: %w", err)
		}
	}
	if item.NoPay {
		intent.Pay = new(false)
	}
	return orderfile.EncodeIntent(intent)
}

// submitted is what became of one order.
type submitted struct {
	Line int    `json:"line,omitzero"`
	ID   string `json:"task_id"`
	// Result is created, exists, or with --check, new.
	Result string `json:"result"`
	// Request is what --check would send, and Task is what the gateway has.
	Request *orderqueue.Request `json:"request,omitzero"`
	Task    *orderqueue.Task    `json:"task,omitzero"`
}

func (c *submitCommand) report(a *app, orders []*orderfile.Order, finished bool) error {
	page := orderqueue.Page[submitted]{Items: []submitted{}}
	count, recognised := map[string]int{}, false
	for _, o := range orders {
		row := submitted{Line: o.Line(), ID: o.ID}
		switch {
		case o.Receipt == nil && !c.Check:
			continue
		case o.Receipt == nil:
			row.Result, row.Request = "new", &o.Request
			if o.Metadata == nil {
				o.Metadata = map[string]string{} // Scripts rely on the key, as in a task.
			}
		case o.Receipt.Created:
			row.Result, row.Task = "created", &o.Receipt.Task
		default:
			row.Result, row.Task = "exists", &o.Receipt.Task
			recognised = recognised || o.DerivedID
		}
		count[row.Result]++
		page.Items, page.Total = append(page.Items, row), page.Total+1
	}
	err := showPage(a.screen, page, "task was confirmed", "TASK RESULT STATUS SUBMITTED LINE", func(s submitted) []string {
		t := cmp.Or(s.Task, &orderqueue.Task{})
		return []string{s.ID, s.Result, status(*t), a.time(t.CreatedAt), textIf(s.Line > 0, strconv.Itoa(s.Line))}
	})
	switch {
	case c.Check:
		a.notef("%d new, %d existing. Nothing was submitted.", count["new"], count["exists"])
	case finished:
		a.notef("%d created, %d existing.", count["created"], count["exists"])
	}
	if recognised {
		a.notef("An order without an id is known by its content. To buy the same again, give it an id or a new --batch.")
	}
	return err
}

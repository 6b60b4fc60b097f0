// Package orderfile reads orders from a spreadsheet's CSV, from JSON or from JSON Lines,
// and submits them, as orderctl submit does. docs/orderctl.md has the columns.
//
// A file gives all of its orders or none, and each fault is named with its line. What
// could mean two things is refused. An order without an id gets one made from its
// content, so submitting the same file again buys nothing twice.
package orderfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/orderonce/orderonce/internal/display"
	"github.com/orderonce/orderonce/internal/ids"
	"github.com/orderonce/orderonce/internal/jsontext"
	"github.com/orderonce/orderonce/orderqueue"
)

// Config configures an [Importer]. The zero value of each field is its default.
type Config struct {
	// Batch starts each id that is made from an order's content. A new name orders the
	// same things again. The default is "order".
	Batch string
	// AnyIntent skips the check by [trading.ParseIntent] of an intent that has an item_url.
	// Set it for a worker of your own.
	AnyIntent bool
	// Encoding is the encoding of a file with no byte order mark, such as shift_jis. The default is UTF-8.
	Encoding string

	// Site is the shop of a CSV file that has no such column.
	Site string
	// Currency is the ISO 4217 code for a limit in CSV that names none.
	Currency string
	// SkipColumns are columns of CSV to leave out. Any other unknown column is a fault.
	SkipColumns []string
	// Location is the zone of times in CSV and in messages. The default is Japan's.
	Location *time.Location

	// Now is the clock. The default is time.Now.
	Now func() time.Time
	// Note gets remarks for the file's author that stop nothing, such as a repeated line.
	Note func(remark string)
	// Progress is called as a method works through the orders.
	Progress func(done, total int)
	// OptionNames gives what your users call the fields above, for the messages that
	// advise setting one, as in {"Encoding": "--encoding"}. The default is the field's name.
	OptionNames map[string]string
}

func (c Config) option(field string) string { return cmp.Or(c.OptionNames[field], field) }

func (c Config) notef(format string, args ...any) {
	if c.Note != nil {
		c.Note(fmt.Sprintf(format, args...))
	}
}

func (c Config) progress(done, total int) {
	if c.Progress != nil {
		c.Progress(done, total)
	}
}

// Importer takes orders through [Importer.Read], [Importer.Compare] and [Importer.Submit].
// The text in its errors and notes comes from the file: escape it where you show it.
type Importer struct{ cfg Config }

// New checks the configuration and returns an importer.
func New(cfg Config) (*Importer, error) {
	cfg.Batch, cfg.Location = cmp.Or(cfg.Batch, "order"), cmp.Or(cfg.Location, time.FixedZone("JST", 9*60*60))
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	if len(cfg.Batch) > 100 || ids.Check("", cfg.Batch+"-") != nil {
		return nil, fmt.Errorf("%s: must be at most 100 of A-Z a-z 0-9 . _ : -, starting with a letter or digit", cfg.option("Batch"))
	}
	if cfg.Currency != "" {
		var err error
		cfg.Currency, err = parseCurrency(cfg.Currency)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", cfg.option("Currency"), err)
		}
	}
	if _, err := cfg.legacyEncoding(); err != nil {
		return nil, err
	}
	return &Importer{cfg}, nil
}

// Read returns a file's orders, or else all that is wrong with them. The file may have
// 64 MiB and 100,000 orders. Its content tells JSON from CSV.
func (im *Importer) Read(ctx context.Context, file io.Reader) ([]*Order, error) {
	entries, unreadable := im.entries(file)
	if errors.Is(unreadable, errTooManyOrders) {
		return nil, unreadable
	}
	b := batch{Config: im.cfg}
	var faults []error
	for i, e := range entries {
		first, err := b.add(e)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			faults = append(faults, e.at(err))
		case first != nil:
			im.cfg.notef("%s repeats %s: they are one task, %s.", e.place(), first.place(), first.ID)
		}
		im.cfg.progress(i+1, len(entries))
	}
	if err := errors.Join(display.FirstFaults(faults), unreadable); err != nil {
		return nil, err
	}
	return b.orders, nil
}

func (im *Importer) entries(file io.Reader) ([]entry, error) {
	text, err := im.cfg.readText(file)
	switch {
	case err != nil:
		return nil, err
	case !jsonStart.MatchString(text):
		return csvReader{im.cfg}.read(text)
	case len(im.cfg.SkipColumns) > 0 || im.cfg.Currency != "":
		return nil, fmt.Errorf("%s and %s are for CSV, and this file is JSON", im.cfg.option("SkipColumns"), im.cfg.option("Currency"))
	}
	return readJSON(text)
}

// Check is Read for one order that comes from elsewhere, such as a form.
func (im *Importer) Check(req orderqueue.Request) (*Order, error) {
	body, err := jsontext.Encode(req)
	if err != nil {
		return nil, err
	}
	return (&batch{Config: im.cfg}).check(entry{body: body})
}

// ParseLimit reads an amount as the column max_total does, such as "1,250.00 USD" or "12,50 €".
func (im *Importer) ParseLimit(text string) (orderqueue.Money, error) {
	return im.cfg.parseLimit(text, im.cfg.Currency)
}

package main

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"github.com/orderonce/orderonce/internal/amount"
	"github.com/orderonce/orderonce/internal/cli"
	"github.com/orderonce/orderonce/orderqueue"
)

// strictValues refuses an empty value, which is most often a variable that was
// never set: `resume --account "$A"` must not resume the whole gateway. It also
// reads numbers as decimal, where kong would take 010 for 8.
func strictValues() []kong.Option {
	mapper := func(set func(string, reflect.Value) error) kong.MapperFunc {
		return func(ctx *kong.DecodeContext, target reflect.Value) error {
			token, err := ctx.Scan.PopValue("text")
			if err != nil {
				return err
			}
			switch text := token.String(); {
			case strings.TrimSpace(text) == "":
				return errors.New("is empty")
			case !utf8.ValidString(text):
				return errors.New("is not UTF-8")
			default:
				return set(text, target)
			}
		}
	}
	number := mapper(func(text string, target reflect.Value) error {
		n, err := strconv.ParseInt(text, 10, target.Type().Bits())
		if err != nil {
			return fmt.Errorf("%q is not a whole number", text)
		}
		target.SetInt(n)
		return nil
	})
	return []kong.Option{
		kong.KindMapper(reflect.Int, number),
		kong.KindMapper(reflect.Int64, number),
		kong.KindMapper(reflect.String, mapper(func(text string, target reflect.Value) error {
			target.SetString(text)
			return nil
		})),
		kong.TypeMapper(reflect.TypeFor[orderqueue.Money](), mapper(func(text string, target reflect.Value) error {
			amount, err := orderqueue.ParseMoney(text)
			target.Set(reflect.ValueOf(amount))
			return err
		})),
		kong.NamedMapper("yen", mapper(func(text string, target reflect.Value) error {
			money, err := amount.Yen.Parse(text)
			target.Set(reflect.ValueOf(&money.Minor))
			return err
		})),
	}
}

// pairs reads the NAME=VALUE items of a repeated flag.
func pairs(flag string, items []string) (map[string]string, error) {
	var values map[string]string
	for _, item := range items {
		name, value, ok := strings.Cut(item, "=")
		if _, twice := values[name]; twice || !ok || name == "" {
			return nil, usagef("%s: %q is not NAME=VALUE with a name of its own", flag, item)
		}
		if values == nil {
			values = map[string]string{}
		}
		values[name] = value
	}
	return values, nil
}

type zone struct{ *time.Location }

func (z *zone) UnmarshalText(name []byte) (err error) {
	z.Location, err = time.LoadLocation(string(name))
	if err != nil || len(name) == 0 {
		return fmt.Errorf("%q is not a time zone, such as Asia/Tokyo, UTC or Local", name)
	}
	return nil
}

// period is a run of whole days.
type period struct {
	From  string `xor:"from" placeholder:"DATE" help:"The first day, as in 2026-08-01."`
	To    string `xor:"to" placeholder:"DATE" help:"The last day, which is included."`
	Month string `xor:"from,to" placeholder:"MONTH" help:"One month, as in 2026-08."`
}

// bounds returns the period's start, and the start of the day after it. An open end is zero.
func (p period) bounds(zone *time.Location) (since, until time.Time, err error) {
	read := func(flag, text, layout string, months, days int) time.Time {
		if text == "" {
			return time.Time{}
		}
		date, bad := time.Parse(layout, text)
		if bad != nil {
			err = usagef("%s: %q is not a date in the form %s", flag, text, "YYYY-MM-DD"[:len(layout)])
		}
		return startOfDay(date.AddDate(0, months, days), zone)
	}
	since, until = read("--from", p.From, time.DateOnly, 0, 0), read("--to", p.To, time.DateOnly, 0, 1)
	if p.Month != "" {
		since, until = read("--month", p.Month, "2006-01", 0, 0), read("--month", p.Month, "2006-01", 1, 0)
	}
	if err == nil && !until.IsZero() && !since.Before(until) {
		err = usagef("--to: %s is before --from", p.To)
	}
	return since, until, err
}

func startOfDay(date time.Time, zone *time.Location) time.Time {
	start := time.Date(date.Year(), date.Month(), date.Day(), 0, 0, 0, 0, zone)
	if start.Day() != date.Day() {
		_, start = start.ZoneBounds() // The clocks skipped midnight, and Date gave the evening before.
	}
	return start
}

// timeoutFlag bounds a wait.
type timeoutFlag struct {
	Timeout time.Duration `placeholder:"DURATION" help:"Stop waiting after this long, as in 90s or 10m. The work itself goes on."`
}

func (p timeoutFlag) within(ctx context.Context, wait func(context.Context) error) error {
	if p.Timeout == 0 {
		return wait(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	err := wait(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return cli.Exit(exitGaveUp, fmt.Errorf("stopped waiting after %s; the work itself goes on", p.Timeout))
	}
	return err
}

// limitFlag bounds a list.
type limitFlag struct {
	Limit int `default:"50" help:"Show at most this many; 0 shows all."`
}

// collect reads the newest most items of a list, or all of them for 0. It pages
// by cursor, so a list that changes meanwhile neither skips nor repeats an item.
func collect[T any](s *screen, most int, cursor func(T) int64, fetch func(orderqueue.Paging) (orderqueue.Page[T], error)) (orderqueue.Page[T], error) {
	const pageSize = 500
	all := orderqueue.Page[T]{Items: []T{}}
	if most < 0 {
		return all, usagef("--limit: must not be negative")
	}
	progress := s.progress("read")
	defer progress.end()
	for paging := (orderqueue.Paging{Limit: pageSize}); most == 0 || len(all.Items) < most; {
		if most > 0 {
			paging.Limit = min(pageSize, most-len(all.Items))
		}
		page, err := fetch(paging)
		if err != nil {
			return all, err
		}
		if paging.Before == 0 {
			all.Total = page.Total
		}
		all.Items = append(all.Items, page.Items...)
		if len(page.Items) < paging.Limit {
			break
		}
		paging.Before = cursor(page.Items[len(page.Items)-1])
		progress.show(len(all.Items), all.Total)
	}
	return all, nil
}

package console

import (
	"slices"
	"strconv"

	"github.com/orderonce/orderonce/orderqueue"
)

const pageSize = 50

// listing is one page of a list, with the links to its neighbours, if it has any.
type listing[T any] struct {
	orderqueue.Page[T]
	Newer, Older string
}

// paged reads the page that the visit asks for. The address keeps the cursor of
// each page on the way, since a list can only be read towards its oldest.
func paged[T any](v *visit, list func(orderqueue.Paging) (orderqueue.Page[T], error), cursor func(T) int64) (l listing[T], err error) {
	query := v.r.URL.Query()
	trail := query["before"]
	linkTo := func(trail []string) string {
		query["before"] = trail
		return link(v.name, query)
	}

	paging := orderqueue.Paging{Limit: pageSize}
	if n := len(trail); n > 0 {
		before, _ := strconv.ParseInt(trail[n-1], 10, 64) // anything else means the first page
		paging.Before, l.Newer = max(before, 0), linkTo(trail[:n-1])
	}
	l.Page, err = list(paging)
	if err != nil || len(l.Items) == 0 || len(l.Items) == l.Total {
		return l, err
	}
	last := cursor(l.Items[len(l.Items)-1])
	rest, err := list(orderqueue.Paging{Limit: 1, Before: last})
	if len(rest.Items) > 0 {
		l.Older = linkTo(append(slices.Clone(trail), strconv.FormatInt(last, 10)))
	}
	return l, err
}

func taskSeq(t orderqueue.Task) int64 { return t.Seq }

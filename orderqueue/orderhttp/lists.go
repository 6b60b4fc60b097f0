package orderhttp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"

	"github.com/orderonce/orderonce/internal/httpapi"
	"github.com/orderonce/orderonce/orderqueue"
)

// partBytes is how much of a page is in memory at a time. A caller who gives no
// max_bytes may take a short page for the list's end. So it gets all the items that
// it asked for, read part by part and sent as they are read.
const partBytes = 1 << 20

// pageBytes is the most that max_bytes can ask for, and what Follow asks for.
const pageBytes = 4 << 20

func (h handler) list(r *httpapi.Request) (any, error) {
	var in listParams
	if err := r.Decode(&in, httpapi.Lenient); err != nil {
		return nil, err
	}
	f := in.filter()
	return taskPage(f.Paging, f.MaxBytes, func(paging orderqueue.Paging, maxBytes int) (orderqueue.Page[orderqueue.Task], error) {
		f.Paging, f.MaxBytes = paging, maxBytes
		page, err := h.queue.List(r.Context(), f)
		f.NoTotal = true // the first part's is the page's
		return page, err
	})
}

func (h handler) workerTasks(r *httpapi.Request) (any, error) {
	var in workerTaskParams
	if err := r.Decode(&in, httpapi.Lenient); err != nil {
		return nil, err
	}
	return taskPage(orderqueue.Paging(in.pageParams), in.MaxBytes, func(paging orderqueue.Paging, maxBytes int) (orderqueue.Page[orderqueue.Task], error) {
		return h.queue.WorkerTasks(r.Context(), orderqueue.WorkerTaskFilter{
			WorkerID: r.ID, Since: in.Since, Leased: in.Leased, ChangedAfter: in.ChangedAfter, MaxBytes: maxBytes, Paging: paging,
		})
	})
}

type readTasks func(paging orderqueue.Paging, maxBytes int) (orderqueue.Page[orderqueue.Task], error)

func taskPage(paging orderqueue.Paging, maxBytes int, read readTasks) (any, error) {
	if maxBytes > 0 {
		return read(paging, min(maxBytes, pageBytes))
	}
	first, err := read(paging, partBytes)
	left := pageLimit(paging.Limit) - len(first.Items)
	if err != nil || left == 0 || len(first.Items) == 0 || paging.Offset+len(first.Items) == first.Total {
		return first, err
	}
	rest := struct {
		Total int `json:"total"`
	}{first.Total}
	return httpapi.Stream{
		Rest: func() any { return rest },
		Items: httpapi.ItemsOf(first.Items, func(last orderqueue.Task) ([]orderqueue.Task, error) {
			if left == 0 {
				return nil, nil
			}
			part, err := read(orderqueue.Paging{Limit: left, Before: last.Seq}, partBytes)
			left -= len(part.Items)
			return part.Items, err
		}),
	}, nil
}

func pageLimit(limit int) int { return min(cmp.Or(limit, defaultLimit), maxLimit) }

// wireEvent keeps an event's data in the form that a webhook has too, with
// only the parts that apply to its type.
type wireEvent struct {
	orderqueue.Event
	Data json.RawMessage `json:"data"`
}

type wireEventPage struct {
	Items []wireEvent `json:"items"`
	eventCursor
}

type eventCursor struct {
	Next          int64 `json:"next"`
	PrunedThrough int64 `json:"pruned_through,omitzero" wire:"sparse"`
}

// eventReader reads a page in parts. Its filter asks for the rest.
type eventReader struct {
	queue         *orderqueue.Queue
	filter        orderqueue.EventFilter
	prunedThrough int64
}

func (e *eventReader) cursor() eventCursor { return eventCursor{e.filter.After, e.prunedThrough} }

func (h handler) events(r *httpapi.Request) (any, error) {
	var in eventParams
	if err := r.Decode(&in, httpapi.Lenient); err != nil {
		return nil, err
	}
	reader := &eventReader{queue: h.queue, filter: orderqueue.EventFilter(in)}
	f := &reader.filter
	f.Limit, f.MaxBytes = pageLimit(f.Limit), min(cmp.Or(f.MaxBytes, partBytes), pageBytes)
	first, err := httpapi.Poll(r, reader.readPart)
	if err != nil {
		return nil, err
	}
	size := 0
	for _, event := range first {
		size += len(event.Data)
	}
	if in.MaxBytes > 0 || size < partBytes/2 { // which spares most polls a second read
		return wireEventPage{first, reader.cursor()}, nil
	}
	return httpapi.Stream{
		Rest: func() any { return reader.cursor() },
		Items: httpapi.ItemsOf(first, func(wireEvent) ([]wireEvent, error) {
			if f.Limit == 0 {
				return nil, nil
			}
			return reader.readPart(r.Context())
		}),
	}, nil
}

func (e *eventReader) readPart(ctx context.Context) ([]wireEvent, error) {
	f := &e.filter
	page, err := e.queue.Events(ctx, *f)
	if err != nil {
		return nil, err
	}
	f.After, f.Limit, f.Wait = page.Next, f.Limit-len(page.Items), 0
	e.prunedThrough = max(e.prunedThrough, page.PrunedThrough)
	events := make([]wireEvent, len(page.Items))
	for i, event := range page.Items {
		var data bytes.Buffer
		enc := json.NewEncoder(&data)
		enc.SetEscapeHTML(false)
		if err := enc.Encode(event.Data); err != nil {
			return nil, err
		}
		event.Data = orderqueue.EventData{}
		events[i] = wireEvent{Event: event, Data: data.Bytes()}
	}
	return events, nil
}

package webhook

import (
	"bytes"
	"encoding/json"
	"strconv"
	"time"

	"github.com/orderonce/orderonce/orderqueue"
)

// Payload is the JSON body of a delivery: an event, with its time under the name
// that Standard Webhooks gives it.
type Payload struct {
	Type orderqueue.EventType `json:"type"`
	// Timestamp is when the event happened, not when it was sent.
	Timestamp time.Time            `json:"timestamp"`
	Seq       int64                `json:"seq"`
	TaskID    string               `json:"task_id,omitzero"`
	Data      orderqueue.EventData `json:"data"`
}

// Event returns the event as the feed has it.
func (p Payload) Event() orderqueue.Event {
	return orderqueue.Event{Seq: p.Seq, Type: p.Type, TaskID: p.TaskID, At: p.Timestamp, Data: p.Data}
}

// MessageID returns the webhook-id header of an event's deliveries, so that a
// receiver can also tell repeats among the events that it reads from the feed.
// The time is part of it because a new database gives out the same Seqs again.
func MessageID(e orderqueue.Event) string {
	return "evt_" + strconv.FormatInt(e.Seq, 10) + "_" + strconv.FormatInt(e.At.UnixMicro(), 10)
}

func encode(e orderqueue.Event) (string, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(Payload{Type: e.Type, Timestamp: e.At.UTC(), Seq: e.Seq, TaskID: e.TaskID, Data: e.Data})
	// A store would repair invalid UTF-8 in its own way, or refuse it.
	return string(bytes.ToValidUTF8(bytes.TrimSpace(body.Bytes()), []byte("\uFFFD"))), err
}

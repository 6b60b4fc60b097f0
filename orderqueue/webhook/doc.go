// Package webhook delivers a queue's event log, alerts included, to HTTP
// endpoints, signed as Standard Webhooks (https://www.standardwebhooks.com).
//
// It promises that each committed event is sent to each endpoint at least once
// and always under the same [MessageID], across restarts and crashes; that an
// event which was rolled back is never sent; and that a delivery which runs out of
// attempts is kept, can be replayed, and raises one alert,
// whose subject is its id. An endpoint that fails or hangs
// delays no other endpoint and no order. Gateways that share a database
// share the deliveries, and do not double them.
//
// It does not promise order, or exactly once. A receiver ignores an id that it
// has seen, and compares [Payload.Seq] to tell which of two events is the later.
//
// Endpoints come from the [Config] alone, never from a task.
//
// An endpoint's Retry-After is obeyed for up to a day, and delays its other deliveries
// for up to an hour. If the delivery of a webhook_dead alert dies too, it raises no
// further alert. If a gateway dies during an attempt, another repeats it 15 seconds
// after its timeout. On SQLite, the writes that record deliveries take turns with
// those of orders.
package webhook

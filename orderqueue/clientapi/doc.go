// Package clientapi serves clients that have no lease, heartbeat or permit, such
// as one that drives a shop's app on a phone. They know four calls: register,
// claim a task, submit a result, and submit a failure.
//
// [Server] is an adapter on a queue and a query channel. A purchase is an order
// task, and a collect is an account query of the kind [KindCollect]. [Client]
// makes the four calls over HTTP, and [Mock] answers them in memory for tests.
//
// A live purchase is handed out once, until a person releases it: the server takes
// its permit before the client sees it. A submission from any client that had the
// task is stored before it is acknowledged, and reaches the queue even after a crash.
//
// The server cannot stop such a client once it has a task, nor keep it from
// buying the same task twice. That is the client's own duty.
//
// The table client_claims keeps the claims, and client_submissions the submissions
// with their keys. A task's result shows a submission of up to 256 KiB. A larger
// one, and a collect's late result, are read with [Server.Submissions]. The
// gateway's OpenAPI document says what each submission does to its task.
package clientapi

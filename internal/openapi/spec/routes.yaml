openapi: 3.0.3
servers: [{url: /}]
info:
  title: orderonce gateway
  version: '1'
  description: |
    A queue for orders that must never be placed twice, and a read-only channel to the workers' accounts.

    Every JSON answer but this document and the client API's is the envelope `{success, msg, data, code}`. Success is HTTP 200 with code 0.
    An answer always has all its fields, as null, `[]` or `{}` when empty; only an event's `data` leaves parts out.
    In a request, null is the same as absent, and a body's plain fields may come in the query string instead.
    Times go out as RFC 3339 in UTC and come in with any offset. Money is whole minor units with an ISO 4217 code.
    `payable` and `approved_total` each have a twin that ends in `_yen`, which answers fill only for yen. A request gives either,
    and two that disagree are refused, except that in a report `payable_yen` wins over another amount in yen.

    A request is UTF-8 JSON, and a leading byte order mark is skipped. Names are case-sensitive, and a repeated field is refused.
    So are two different values in the body and the query string; an empty value in the query string is absent.
    Unknown fields are refused where a schema says so, since ignoring `taskId` or `dry_run` would do the wrong thing, and are otherwise ignored.
    A NUL or invalid UTF-8 is refused in a submit, and replaced in a report. `1000.0` is taken as 1000, and `"1000"` is refused.
    Numbers in an intent or a result keep their digits.

    A body is at most 256 KiB, to which a query's result adds its own limit. A field may nest 32 levels deep.
    Up to 8 MiB of a report's `detail` does not count towards the body. A report's suspects are cut to 100, with 32 KiB of details,
    and its shipments to 50.

    Answers carry `Cache-Control: no-store` and `X-Request-Id`, which the log repeats for a failure. Send your own id to have it kept.
    A shutdown ends a long poll with an empty answer.
tags:
  - {name: orders, description: For the service that wants something bought.}
  - {name: worker, description: For the machine that buys.}
  - {name: operator, description: For the person who decides.}
  - {name: queries, description: 'Reads of an account, which are safe to repeat.'}
  - {name: client, description: 'For clients that have no lease or permit. Served only while RAKUTEN_CLIENT_API_SITE is set.'}
  - {name: webhooks, description: Deliveries of the event log.}
  - {name: status, description: Health and metrics.}
security: [{api: []}, {operator: []}]

paths:
  /api/orders:
    post:
      operationId: submitOrder
      tags: [orders]
      summary: Submit a task
      description: 'The same id with the same content returns the task with created false. Other content under that id is 6007. An unknown or repeated field, or an empty task_id, is 1002. The spelling of a number makes no difference to the content.'
      parameters:
        - {$ref: '#/components/parameters/Idempotency-Key'}
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Submit'}}}}
      responses:
        '200': {$ref: '#/components/responses/Receipt'}
        default: {$ref: '#/components/responses/Error'}
    get:
      operationId: listOrders
      tags: [orders]
      summary: List tasks, newest first
      parameters:
        - {name: status, in: query, schema: {type: array, items: {$ref: '#/components/schemas/Status'}}, description: 'Repeat it, or join with commas.'}
        - {name: site, in: query, schema: {type: string}}
        - {name: account, in: query, schema: {type: string}}
        - {name: site_order_id, in: query, schema: {type: string}}
        - {name: created_since, in: query, schema: {$ref: '#/components/schemas/Time'}, description: 'Inclusive.'}
        - {name: created_until, in: query, schema: {$ref: '#/components/schemas/Time'}, description: 'Exclusive.'}
        - {name: ordered_since, in: query, schema: {$ref: '#/components/schemas/Time'}, description: 'Inclusive.'}
        - {name: ordered_until, in: query, schema: {$ref: '#/components/schemas/Time'}, description: 'Exclusive.'}
        - {$ref: '#/components/parameters/max_bytes'}
        - {name: no_total, in: query, schema: {type: boolean}, description: 'Spares the count, so that total is 0. It is for the later pages of a long list.'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/offset'}
        - {$ref: '#/components/parameters/before'}
      responses:
        '200': {$ref: '#/components/responses/Tasks'}
        default: {$ref: '#/components/responses/Error'}
  /api/orders/lease:
    get:
      operationId: leaseOrder
      tags: [worker]
      summary: Lease a task
      description: 'Waits for a task, and answers null if none comes. Repeating the call with the same claim returns the same live lease; a claim whose lease is over is 6002.'
      security: [{worker: []}]
      parameters:
        - {name: worker_id, in: query, required: true, schema: {$ref: '#/components/schemas/ID'}}
        - {$ref: '#/components/parameters/claim_id'}
        - {name: site, in: query, schema: {type: string}}
        - {name: account, in: query, schema: {type: string}, description: 'The worker''s account, or * for all.'}
        - {name: mode, in: query, schema: {$ref: '#/components/schemas/Mode'}}
        - {name: recover, in: query, schema: {type: boolean}, description: 'Also asks for stale tasks. It needs a claim_id.'}
        - {name: skip_in_doubt, in: query, schema: {type: boolean}, description: 'Limits recover to tasks that cannot have been submitted.'}
        - {name: due_looks, in: query, schema: {type: boolean}, description: 'Also asks for stale tasks whose verify_at has come. It needs a claim_id.'}
        - {$ref: '#/components/parameters/wait'}
      responses:
        '200': {$ref: '#/components/responses/Lease'}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: leaseOrderByPost
      tags: [worker]
      summary: Lease a task, by a method that no client repeats by itself
      security: [{worker: []}]
      parameters:
        - {$ref: '#/components/parameters/worker_id'}
        - {$ref: '#/components/parameters/claim_id'}
        - {name: site, in: query, schema: {type: string}}
        - {name: account, in: query, schema: {type: string}, description: 'The worker''s account, or * for all.'}
        - {name: mode, in: query, schema: {$ref: '#/components/schemas/Mode'}}
        - {$ref: '#/components/parameters/wait'}
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/LeaseRequest'}}}}
      responses:
        '200': {$ref: '#/components/responses/Lease'}
        default: {$ref: '#/components/responses/Error'}
  /api/orders/{id}:
    get:
      operationId: getOrder
      tags: [orders]
      summary: Read a task with its history
      parameters:
        - {$ref: '#/components/parameters/id'}
      responses:
        '200': {$ref: '#/components/responses/Task'}
        default: {$ref: '#/components/responses/Error'}
  /api/orders/{id}/cancel:
    post:
      operationId: cancelOrder
      tags: [orders]
      summary: Cancel a task
      description: 'Safe to repeat. 6003 when something may have been bought.'
      parameters:
        - {$ref: '#/components/parameters/id'}
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Cancellation'}}}}
      responses:
        '200': {$ref: '#/components/responses/Task'}
        default: {$ref: '#/components/responses/Error'}
  /api/orders/{id}/renew:
    post:
      operationId: renewLease
      tags: [worker]
      summary: Keep a lease alive
      description: '6002 without a live lease.'
      security: [{worker: []}]
      parameters:
        - {$ref: '#/components/parameters/id'}
        - {$ref: '#/components/parameters/worker_id'}
        - {$ref: '#/components/parameters/claim_id'}
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Claim'}}}}
      responses:
        '200': {$ref: '#/components/responses/Renewal'}
        default: {$ref: '#/components/responses/Error'}
  /api/orders/{id}/permit:
    post:
      operationId: requestPermit
      tags: [worker]
      summary: Ask for leave to press the order button
      description: '6002 without a live lease, and 6008 for any other refusal.'
      security: [{worker: []}]
      parameters:
        - {$ref: '#/components/parameters/id'}
        - {$ref: '#/components/parameters/worker_id'}
        - {$ref: '#/components/parameters/claim_id'}
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/PermitRequest'}}}}
      responses:
        '200': {$ref: '#/components/responses/Grant'}
        default: {$ref: '#/components/responses/Error'}
  /api/orders/{id}/report:
    post:
      operationId: reportOrder
      tags: [worker]
      summary: Report what happened
      description: 'Safe to repeat. A report with a claim is kept even when its lease is over.'
      security: [{worker: []}]
      parameters:
        - {$ref: '#/components/parameters/id'}
        - {$ref: '#/components/parameters/worker_id'}
        - {$ref: '#/components/parameters/claim_id'}
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Report'}}}}
      responses:
        '200': {$ref: '#/components/responses/Ack'}
        default: {$ref: '#/components/responses/Error'}
  /api/orders/{id}/reclaim:
    post:
      operationId: reclaimOrder
      tags: [worker, operator]
      summary: Lease a stale task to a worker
      description: 'Without a claim, the lease goes to that worker''s next poll. 6003 unless the task is stale and its lane is free.'
      security: [{worker: []}, {operator: []}]
      parameters:
        - {$ref: '#/components/parameters/id'}
        - {$ref: '#/components/parameters/worker_id'}
        - {$ref: '#/components/parameters/claim_id'}
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Claim'}}}}
      responses:
        '200': {$ref: '#/components/responses/Lease'}
        default: {$ref: '#/components/responses/Error'}
  /api/orders/{id}/resolve:
    post:
      operationId: resolveOrder
      tags: [operator]
      summary: Record a person's decision
      description: '6003 when the rules refuse it. The task''s choices say what they allow.'
      security: [{operator: []}]
      parameters:
        - {$ref: '#/components/parameters/id'}
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Resolution'}}}}
      responses:
        '200': {$ref: '#/components/responses/Task'}
        default: {$ref: '#/components/responses/Error'}
  /api/orders/{id}/approve:
    post:
      operationId: approveOrder
      tags: [operator]
      summary: Let a held task run
      description: 'Safe to repeat. 6003 for the requester, and for a task that is not held.'
      security: [{operator: []}]
      parameters:
        - {$ref: '#/components/parameters/id'}
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Approval'}}}}
      responses:
        '200': {$ref: '#/components/responses/Task'}
        default: {$ref: '#/components/responses/Error'}
  /api/events:
    get:
      operationId: listEvents
      tags: [orders]
      summary: Read the event log, oldest first
      parameters:
        - {name: after, in: query, schema: {type: integer, format: int64, minimum: 0}, description: 'The last answer''s next.'}
        - {name: task_id, in: query, schema: {$ref: '#/components/schemas/ID'}}
        - {name: wait, in: query, schema: {type: number, minimum: 0, default: 0}, description: 'Seconds to wait if there is no event yet.'}
        - {name: skip_pruned, in: query, schema: {type: boolean}, description: 'Reads what is left if events after the cursor were pruned. Without it, that is 6009.'}
        - {$ref: '#/components/parameters/max_bytes'}
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200': {$ref: '#/components/responses/Events'}
        default: {$ref: '#/components/responses/Error'}
  /api/workers:
    get:
      operationId: listWorkers
      tags: [operator]
      summary: List workers by id
      parameters:
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/offset'}
      responses:
        '200': {$ref: '#/components/responses/Workers'}
        default: {$ref: '#/components/responses/Error'}
  /api/workers/{id}:
    put:
      operationId: registerWorker
      tags: [worker]
      summary: Describe a worker
      security: [{worker: []}]
      parameters:
        - {$ref: '#/components/parameters/id'}
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Registration'}}}}
      responses:
        '200': {$ref: '#/components/responses/Worker'}
        default: {$ref: '#/components/responses/Error'}
  /api/workers/{id}/sign-off:
    post:
      operationId: signOffWorker
      tags: [worker]
      summary: Say that a worker has stopped on purpose
      description: 'Its silence raises no alert. Its next call signs it on again.'
      security: [{worker: []}]
      parameters:
        - {$ref: '#/components/parameters/id'}
      responses:
        '200': {$ref: '#/components/responses/SignedOff'}
        default: {$ref: '#/components/responses/Error'}
  /api/workers/{id}/tasks:
    get:
      operationId: listWorkerTasks
      tags: [worker]
      summary: List the open and recent tasks of a worker's account
      security: [{worker: []}]
      parameters:
        - {$ref: '#/components/parameters/id'}
        - {name: since, in: query, schema: {$ref: '#/components/schemas/Time'}, description: 'Selects ended tasks by their last change. The default is a week ago.'}
        - {name: leased, in: query, schema: {type: boolean}, description: 'Leaves out tasks that no worker has held.'}
        - {name: changed_after, in: query, schema: {type: string}, description: 'Leaves out tasks that have not changed since a lease, if the log still has it. Write the task_id, revision and updated_at (in Unix microseconds) of that lease, joined by slashes.'}
        - {$ref: '#/components/parameters/max_bytes'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/offset'}
        - {$ref: '#/components/parameters/before'}
      responses:
        '200': {$ref: '#/components/responses/Tasks'}
        default: {$ref: '#/components/responses/Error'}
  /api/pause:
    post:
      operationId: pause
      tags: [operator]
      summary: Stop new leases
      security: [{operator: []}]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/PauseRequest'}}}}
      responses:
        '200': {$ref: '#/components/responses/Paused'}
        default: {$ref: '#/components/responses/Error'}
  /api/resume:
    post:
      operationId: resume
      tags: [operator]
      summary: End the pause that has the same account
      security: [{operator: []}]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/PauseRequest'}}}}
      responses:
        '200': {$ref: '#/components/responses/Paused'}
        default: {$ref: '#/components/responses/Error'}
  /api/redact:
    post:
      operationId: redact
      tags: [operator]
      summary: Remove the text of closed tasks for good
      description: 'A task that is open or in doubt is left as it is. For a task_id, that is 6003. Safe to repeat.'
      security: [{operator: []}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Redaction'}}}}
      responses:
        '200': {$ref: '#/components/responses/Redacted'}
        default: {$ref: '#/components/responses/Error'}
  /api/alerts:
    get:
      operationId: listAlerts
      tags: [operator]
      summary: List alerts, newest first
      parameters:
        - {name: kind, in: query, schema: {$ref: '#/components/schemas/AlertKind'}}
        - {name: subject, in: query, schema: {type: string}}
        - {name: all, in: query, schema: {type: boolean}, description: 'Also lists the closed ones.'}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/offset'}
        - {$ref: '#/components/parameters/before'}
      responses:
        '200': {$ref: '#/components/responses/Alerts'}
        default: {$ref: '#/components/responses/Error'}
    post:
      operationId: raiseAlert
      tags: [worker]
      summary: Raise an alert, or end one
      security: [{worker: []}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Notice'}}}}
      responses:
        '200': {$ref: '#/components/responses/Alert'}
        default: {$ref: '#/components/responses/Error'}
  /api/alerts/{id}/ack:
    post:
      operationId: acknowledgeAlert
      tags: [operator]
      summary: Close an alert
      security: [{operator: []}]
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer, format: int64}}
      responses:
        '200': {$ref: '#/components/responses/Alert'}
        default: {$ref: '#/components/responses/Error'}
  /api/account/queries:
    post:
      operationId: submitQuery
      tags: [queries]
      summary: Submit a query
      description: 'The same id with other content is 6007.'
      parameters:
        - {$ref: '#/components/parameters/Idempotency-Key'}
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/QuerySubmit'}}}}
      responses:
        '200': {$ref: '#/components/responses/QueryReceipt'}
        default: {$ref: '#/components/responses/Error'}
    get:
      operationId: listQueries
      tags: [queries]
      summary: List queries, newest first and without their results
      parameters:
        - {name: status, in: query, schema: {$ref: '#/components/schemas/QueryStatus'}}
        - {name: kind, in: query, schema: {type: string}}
        - {name: site, in: query, schema: {type: string}}
        - {name: account, in: query, schema: {type: string}}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/offset'}
      responses:
        '200': {$ref: '#/components/responses/Queries'}
        default: {$ref: '#/components/responses/Error'}
  /api/account/queries/lease:
    get:
      operationId: leaseQuery
      tags: [queries, worker]
      summary: Lease a query
      security: [{worker: []}]
      parameters:
        - {name: worker_id, in: query, required: true, schema: {$ref: '#/components/schemas/ID'}}
        - {name: site, in: query, schema: {type: string}}
        - {name: account, in: query, schema: {type: string}, description: 'The worker''s account, or * for all.'}
        - {name: kind, in: query, schema: {type: array, items: {type: string}}, description: 'The kinds that the worker can answer.'}
        - {$ref: '#/components/parameters/wait'}
      responses:
        '200': {$ref: '#/components/responses/QueryLease'}
        default: {$ref: '#/components/responses/Error'}
  /api/account/queries/{id}:
    get:
      operationId: getQuery
      tags: [queries]
      summary: Read a query with its result
      parameters:
        - {$ref: '#/components/parameters/id'}
      responses:
        '200': {$ref: '#/components/responses/Query'}
        default: {$ref: '#/components/responses/Error'}
  /api/account/queries/{id}/result:
    post:
      operationId: answerQuery
      tags: [queries, worker]
      summary: End a query
      description: '6006 when the lease is over: drop the result, and do not send it again.'
      security: [{worker: []}]
      parameters:
        - {$ref: '#/components/parameters/id'}
        - {$ref: '#/components/parameters/worker_id'}
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/QueryAnswer'}}}}
      responses:
        '200': {$ref: '#/components/responses/QueryAck'}
        default: {$ref: '#/components/responses/Error'}
  /api/webhooks/deliveries:
    get:
      operationId: listDeliveries
      tags: [webhooks]
      summary: List deliveries, newest first
      parameters:
        - {name: status, in: query, schema: {$ref: '#/components/schemas/DeliveryStatus'}}
        - {name: endpoint, in: query, schema: {type: string}}
        - {$ref: '#/components/parameters/limit'}
        - {$ref: '#/components/parameters/offset'}
        - {$ref: '#/components/parameters/before'}
      responses:
        '200': {$ref: '#/components/responses/Deliveries'}
        default: {$ref: '#/components/responses/Error'}
  /api/webhooks/deliveries/replay:
    post:
      operationId: replayDeadDeliveries
      tags: [webhooks, operator]
      summary: Send every dead delivery again
      security: [{operator: []}]
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/ReplayRequest'}}}}
      responses:
        '200': {$ref: '#/components/responses/Replayed'}
        default: {$ref: '#/components/responses/Error'}
  /api/webhooks/deliveries/{id}/replay:
    post:
      operationId: replayDelivery
      tags: [webhooks, operator]
      summary: Send one delivery again
      description: 'A dead or delivered one gets all its attempts anew, and a dead one''s alert ends.'
      security: [{operator: []}]
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer, format: int64}}
      responses:
        '200': {$ref: '#/components/responses/Delivery'}
        default: {$ref: '#/components/responses/Error'}
  /health:
    get:
      operationId: getHealth
      tags: [status]
      summary: Read the gateway's state
      description: 'HTTP 200 when degraded too, and 503 when the store fails. A valid token adds the detail, and a wrong one counts as none. To find out whether writes work, the gateway commits a small one, at most once a second.'
      security: [{}, {api: []}, {worker: []}, {operator: []}]
      responses:
        '200': {$ref: '#/components/responses/Health'}
        default: {$ref: '#/components/responses/Error'}
    head:
      operationId: probeHealth
      tags: [status]
      summary: Probe the gateway
      security: []
      responses:
        '200': {description: The store answers.}
        default: {$ref: '#/components/responses/Error'}
  /metrics:
    get:
      operationId: getMetrics
      tags: [status]
      summary: Read the Prometheus metrics
      responses:
        '200': {description: The text format of Prometheus., content: {text/plain: {schema: {type: string}}}}
        default: {$ref: '#/components/responses/Error'}
  /openapi.json:
    get:
      operationId: getOpenAPI
      tags: [status]
      summary: Read this document
      security: []
      responses:
        '200': {description: OpenAPI 3., content: {application/json: {schema: {type: object}}}}
        default: {$ref: '#/components/responses/Error'}

components:
  securitySchemes:
    api: {type: http, scheme: bearer, description: RAKUTEN_API_TOKEN.}
    worker: {type: http, scheme: bearer, description: 'RAKUTEN_WORKER_TOKEN, or the API token while that is not set.'}
    operator: {type: http, scheme: bearer, description: 'RAKUTEN_OPERATOR_TOKEN, or the API token while that is not set.'}

  parameters:
    id: {name: id, in: path, required: true, schema: {$ref: '#/components/schemas/ID'}}
    worker_id: {name: worker_id, in: query, schema: {$ref: '#/components/schemas/ID'}, description: 'Required, here or in the body.'}
    claim_id: {name: claim_id, in: query, schema: {$ref: '#/components/schemas/ID'}}
    wait: {name: wait, in: query, schema: {type: number, minimum: 0, default: 30}, description: Seconds. More than the gateway's maximum is cut to it.}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 0, default: 50}, description: More than 500 is cut to 500.}
    offset: {name: offset, in: query, schema: {type: integer, minimum: 0}}
    before: {name: before, in: query, schema: {type: integer, format: int64, minimum: 0}, description: 'Selects items older than this seq, or this id where there is none. Unlike offset, it skips nothing while the list changes.'}
    max_bytes: {name: max_bytes, in: query, schema: {type: integer, minimum: 0}, description: 'Ends the page early, with the item that brings it to about this size. More than 4 MiB is cut to that. Only an empty page is then the end.'}
    Idempotency-Key: {name: Idempotency-Key, in: header, schema: {type: string}, description: Stands in for the id in the body.}

  responses:
    Error:
      description: A refusal or a failure. The message names the field and the cause.
      headers:
        Retry-After: {schema: {type: integer}, description: 'Seconds, with code 1006.'}
      content: {application/json: {schema: {$ref: '#/components/schemas/Failure'}}}
    Task:
      description: The task.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/Task'}}}
    Receipt:
      description: The task, and whether this call made it.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/Receipt'}}}
    Renewal:
      description: The renewed lease.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/Renewal'}}}
    Grant:
      description: The permit, which also renews the lease.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/Grant'}}}
    Ack:
      description: The report is stored.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/Ack'}}}
    Worker:
      description: The worker.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/Worker'}}}
    SignedOff:
      description: The worker that has left.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/SignedOff'}}}
    Paused:
      description: The pause as it now is.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/Paused'}}}
    Redacted:
      description: What was redacted.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/Redacted'}}}
    Alert:
      description: The alert.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/Alert'}}}
    Health:
      description: The gateway's state.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/Health'}}}
    Query:
      description: The query.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/Query'}}}
    QueryReceipt:
      description: The query, and whether this call made it.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/QueryReceipt'}}}
    QueryAck:
      description: The result is stored.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/QueryAck'}}}
    Delivery:
      description: The delivery.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/Delivery'}}}
    Replayed:
      description: How many were dead.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/Replayed'}}}
    Lease:
      description: The lease, or null if there is no task.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {anyOf: [{$ref: '#/components/schemas/Lease'}, {$ref: '#/components/schemas/Null'}]}}}
    QueryLease:
      description: The lease, or null if there is no query.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {anyOf: [{$ref: '#/components/schemas/QueryLease'}, {$ref: '#/components/schemas/Null'}]}}}
    Events:
      description: A part of the log.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/EventPage'}}}
    Tasks:
      description: A page.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/TaskPage'}}}
    Workers:
      description: A page.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/WorkerPage'}}}
    Alerts:
      description: A page.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/AlertPage'}}}
    Queries:
      description: A page.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/QueryPage'}}}
    Deliveries:
      description: A page.
      content:
        application/json:
          schema: {allOf: [{$ref: '#/components/schemas/Success'}], properties: {data: {$ref: '#/components/schemas/DeliveryPage'}}}

  schemas:
    Success:
      type: object
      required: [success, msg, data, code]
      properties:
        success: {type: boolean, enum: [true]}
        msg: {type: string}
        code: {type: integer, enum: [0]}
    Failure:
      type: object
      required: [success, msg, data, code]
      properties:
        success: {type: boolean, enum: [false]}
        msg: {type: string}
        data: {$ref: '#/components/schemas/Null'}
        code: {type: integer, enum: [1001, 1002, 1003, 1004, 1005, 1006, 1500, 6001, 6002, 6003, 6005, 6006, 6007, 6008, 6009]}
    ID: {type: string, pattern: '^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$', description: Case-sensitive. The word lease is reserved.}
    # OpenAPI 3.0 has no type null, and nullable beside a reference does not let null past it.
    'Null': {type: object, nullable: true, enum: [null], description: Only null.}
    AnyJSON:
      anyOf: [{type: object, nullable: true}, {type: array, items: {}}, {type: string}, {type: number}, {type: boolean}]
    Time: {type: string, format: date-time}
    Money:
      type: object
      additionalProperties: false
      required: [minor, currency]
      properties:
        minor: {type: integer, format: int64, minimum: 0, description: 'In the currency''s smallest unit, such as cents.'}
        currency: {type: string, description: 'An ISO 4217 code.'}
    MoneyInput:
      oneOf: [{$ref: '#/components/schemas/Money'}, {type: string, example: 12.50 USD}]
    Shipment:
      type: object
      properties:
        carrier: {type: string, nullable: true}
        tracking_number: {type: string, nullable: true}
    Suspect:
      type: object
      description: 'An order that may be the task''s. What the shop does not show is empty.'
      required: [number]
      properties:
        number: {type: string}
        placed_at: {type: string, format: date-time, nullable: true}
        state: {anyOf: [{$ref: '#/components/schemas/State'}, {$ref: '#/components/schemas/Null'}]}
        total: {anyOf: [{$ref: '#/components/schemas/MoneyInput'}, {$ref: '#/components/schemas/Null'}]}
        lines: {type: array, items: {type: string}, nullable: true}
        agrees: {type: array, items: {type: string}, nullable: true}
        differs: {type: array, items: {type: string}, nullable: true}
    Mode:
      type: string
      enum: [live, dry_run]
    Status:
      type: string
      description: 'Failed, cancelled and expired mean that the task has no live order. Doubt is stale or needs_human.'
      enum: [held, scheduled, queued, leased, running, stale, needs_human, succeeded, failed, cancelled, expired]
    State:
      type: string
      description: 'How far the order has come. The last two describe the attempt, and are never a known_state.'
      enum: [created, in_cart, ordered, awaiting_payment, paid, shipped, delivered, cancelled, failed, needs_human]
    Decision:
      type: string
      enum: [retry, not_ordered, ordered, abandon, reopen]
    AlertKind:
      type: string
      enum: [worker_offline, worker_not_ready, task_unclaimed, task_stale, needs_human, late_order, duplicate_order,
        bad_record, payment_due, order_drift, orphan_order, report_parked, webhook_dead, fx_stale, step_skipped,
        events_missed]
    EventType:
      type: string
      description: |
        Each `task.` event has `task` in its data. Renewals, heartbeats and a report that repeats the one before make no event.

        | Type | When | Further data |
        | --- | --- | --- |
        | `task.submitted` | The task was made. | |
        | `task.held`, `task.scheduled` | It waits for an approval, or for `not_before`. | `report`, after a retry |
        | `task.approved`, `task.due` | That wait is over. | `approval`, for the first |
        | `task.leased`, `task.reclaimed` | A worker got it. A recovery or a second look is `task.reclaimed`. | |
        | `task.permitted` | The worker may press. | |
        | `task.reported` | A report came that did not end the task. | `report`, `late` |
        | `task.cancel_requested` | An active task is to be cancelled. | `cancellation`, if it named an actor; for other tasks `task.cancelled` has it |
        | `task.redacted` | Its text is gone. Drop your own copies too. | `redacted_by` |
        | `task.stale` | Its lease ran out, or it waits for a second look. With `awaits_worker`, no person is called yet. | |
        | `task.needs_human`, `task.succeeded`, `task.failed`, `task.cancelled`, `task.expired` | It has that status. | `report`, if one caused it |
        | `task.rehearsed` | A dry run passed, and nothing was bought. | `report` |
        | `task.resolved` | A person decided, or a policy released it. The event of the new status follows. | `resolution` |
        | `task.requeued` | A decision or its worker sent it back to the queue. | |
        | `alert.raised`, `alert.closed` | An alert opened or closed. | `alert` |
        | `queue.paused`, `queue.resumed` | A pause began or ended. | `pause` |
        | `queue.restored` | The database came from a backup. | |
      enum: [task.submitted, task.leased, task.reclaimed, task.permitted, task.reported, task.cancel_requested,
        task.resolved, task.requeued, task.stale, task.needs_human, task.succeeded, task.rehearsed, task.failed,
        task.cancelled, task.expired, alert.raised, alert.closed, queue.paused, queue.resumed, queue.restored,
        task.held, task.approved, task.scheduled, task.due, task.redacted]

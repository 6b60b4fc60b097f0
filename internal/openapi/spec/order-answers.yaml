components:
  schemas:
    Facts:
      type: object
      required: [site_order_id, payable_yen, pay_deadline, ordered_at, evidence_ref, evidence_sha256, error_code,
        detail, payable]
      properties:
        site_order_id: {type: string, nullable: true}
        payable_yen: {type: integer, format: int64, minimum: 0, nullable: true}
        payable: {anyOf: [{$ref: '#/components/schemas/Money'}, {$ref: '#/components/schemas/Null'}], description: 'In any currency. payable_yen is set only for yen.'}
        pay_deadline: {type: string, format: date-time, nullable: true}
        ordered_at: {type: string, format: date-time, nullable: true}
        evidence_ref: {type: string, nullable: true, description: 'A path on the worker''s machine.'}
        evidence_sha256: {type: string, nullable: true}
        error_code: {type: integer, nullable: true, description: '5001, 5004, or 5101 to 5111.'}
        detail: {type: string, nullable: true, description: 'For people. More than 4 KiB is cut.'}
    Task:
      type: object
      allOf: [{$ref: '#/components/schemas/Facts'}]
      required: [task_id, seq, site, intent, priority, mode, account, assigned_worker, expires_at, metadata, settlement,
        created_at, updated_at, status, round, releases, lease_owner, lease_expires_at, lease_count, may_have_submitted,
        permit_granted_at, cancel_requested, approved_total_yen, known_state, other_order_ids, result, reports,
        waiting_for, choices, cancellable, revision, approved_total, suspect_orders, suspect_details, cleared_orders,
        accepted, shipments, reopens, recheck_order, kind, not_before, hold, approved_by, approved_at, attempts,
        verify_at, awaits_worker, redacted_at]
      properties:
        task_id: {$ref: '#/components/schemas/ID'}
        seq: {type: integer, format: int64, description: 'Grows with each submit.'}
        site: {type: string}
        intent: {type: object, nullable: true}
        priority: {type: integer}
        mode: {$ref: '#/components/schemas/Mode'}
        account: {type: string, nullable: true, description: 'The one that was named, or else the one that the holder declared.'}
        assigned_worker: {type: string, nullable: true}
        expires_at: {type: string, format: date-time, nullable: true}
        metadata: {type: object, additionalProperties: {type: string}}
        settlement: {anyOf: [{$ref: '#/components/schemas/Settlement'}, {$ref: '#/components/schemas/Null'}]}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
        status: {$ref: '#/components/schemas/Status'}
        round: {type: integer, description: 'How often the task was sent back to the queue.'}
        releases: {type: integer, description: 'How often another submit was allowed.'}
        lease_owner: {type: string, nullable: true, description: 'The last holder. It outlives the lease.'}
        lease_expires_at: {type: string, format: date-time, nullable: true}
        lease_count: {type: integer}
        may_have_submitted: {type: boolean, description: 'Since the last release, some lease got the permit or had no claim, a worker said so, or the gateway was restored.'}
        permit_granted_at: {type: string, format: date-time, nullable: true}
        cancel_requested: {type: boolean}
        approved_total_yen: {type: integer, format: int64, minimum: 0, nullable: true, description: 'A limit that a person set in place of the intent''s.'}
        known_state: {anyOf: [{$ref: '#/components/schemas/State'}, {$ref: '#/components/schemas/Null'}], description: 'The furthest state of the task''s order.'}
        other_order_ids: {type: array, items: {type: string}, description: 'Duplicates.'}
        result: {$ref: '#/components/schemas/AnyJSON'}
        reports: {type: array, items: {$ref: '#/components/schemas/ReportRow'}, description: 'One row for each state, oldest first.'}
        waiting_for: {anyOf: [{$ref: '#/components/schemas/Obstacle'}, {$ref: '#/components/schemas/Null'}], description: 'Set only when one task is read.'}
        choices: {type: array, items: {$ref: '#/components/schemas/Choice'}, description: 'The decisions that are allowed now. Set only when one task is read.'}
        cancellable: {type: boolean, description: 'Set only when one task is read.'}
        revision: {type: integer, format: int64, minimum: 1, description: 'Rises with each of the task''s events. A decision may name it.'}
        approved_total: {anyOf: [{$ref: '#/components/schemas/Money'}, {$ref: '#/components/schemas/Null'}], description: 'In any currency. approved_total_yen is set only for yen.'}
        suspect_orders: {type: array, items: {type: string}, description: 'Orders on the account that may be this task''s.'}
        suspect_details: {type: array, items: {$ref: '#/components/schemas/Suspect'}}
        cleared_orders: {type: array, items: {type: string}, description: 'The suspects that the task had at its releases.'}
        accepted: {type: boolean, description: 'Since the last release, the shop showed its done page.'}
        shipments: {type: array, items: {$ref: '#/components/schemas/Shipment'}}
        reopens: {type: integer, description: 'How often a person took back the decision ordered.'}
        recheck_order: {type: boolean, description: 'The worker is to read the order again and report its state, changed or not.'}
        kind: {type: string, nullable: true}
        not_before: {type: string, format: date-time, nullable: true, description: 'The submit''s, or the time of the latest retry.'}
        hold:
          type: object
          nullable: true
          required: [requested_by]
          properties:
            requested_by: {type: string}
            reason: {type: string, nullable: true}
        approved_by: {type: string, nullable: true}
        approved_at: {type: string, format: date-time, nullable: true}
        attempts: {type: integer, description: 'Those spent towards max_attempts.'}
        verify_at: {type: string, format: date-time, nullable: true, description: 'When a stale task is due for its next look.'}
        awaits_worker: {type: boolean, description: 'The task is stale, a worker is expected to take it, and no person has been called.'}
        redacted_at: {type: string, format: date-time, nullable: true, description: 'Set once the task''s text is gone. The intent is then {}.'}
    ReportRow:
      type: object
      allOf: [{$ref: '#/components/schemas/Facts'}]
      required: [state, round, reported_at]
      properties:
        state: {$ref: '#/components/schemas/State'}
        round: {type: integer}
        reported_at: {type: string, format: date-time}
    Obstacle:
      type: object
      required: [reason, task_id, message]
      properties:
        reason: {type: string, enum: [paused, lane_busy, no_worker]}
        task_id: {type: string, nullable: true, description: 'The task that holds the lane.'}
        message: {type: string}
    Choice:
      type: object
      required: [decision, needs_force, settles_at]
      properties:
        decision: {$ref: '#/components/schemas/Decision'}
        needs_force: {type: boolean}
        settles_at: {type: string, format: date-time, nullable: true, description: 'When force will no longer be needed, if waiting is enough.'}
    Settlement:
      type: object
      required: [currency, decimals, mid_rate, markup, rate, source, quoted_at]
      properties:
        currency: {type: string}
        decimals: {type: integer, description: 'The digits of the currency''s minor unit.'}
        mid_rate: {type: string}
        markup: {type: string, description: 'A fraction.'}
        rate: {type: string, description: 'Decimal text, in the currency for one yen, or for one whole unit of from. Empty if none was locked.'}
        from: {type: string, nullable: true, description: 'The order''s currency, once that is known and is not the yen.'}
        source: {type: string}
        quoted_at: {type: string, format: date-time}
        amount_minor: {type: integer, format: int64, nullable: true, description: 'The payable amount at that rate, rounded up to a whole minor unit.'}
    Receipt:
      type: object
      allOf: [{$ref: '#/components/schemas/Task'}]
      required: [created]
      properties:
        created: {type: boolean}
    Lease:
      type: object
      allOf: [{$ref: '#/components/schemas/Task'}]
      required: [lease_ttl_seconds, scope]
      properties:
        scope: {type: string, enum: [global, site, account], description: 'Which tasks share a lane.'}
        lease_ttl_seconds: {type: number}
    Renewal:
      type: object
      required: [lease_expires_at, cancel_requested]
      properties:
        lease_expires_at: {type: string, format: date-time}
        cancel_requested: {type: boolean}
    Grant:
      type: object
      required: [granted_at, lease_expires_at]
      properties:
        granted_at: {type: string, format: date-time}
        lease_expires_at: {type: string, format: date-time}
    Ack:
      type: object
      required: [status, late]
      properties:
        status: {$ref: '#/components/schemas/Status'}
        late: {type: boolean, description: 'The report''s lease was over.'}
    SignedOff:
      type: object
      required: [worker_id]
      properties:
        worker_id: {$ref: '#/components/schemas/ID'}
    Redacted:
      type: object
      required: [count, left, left_tasks, next]
      properties:
        count: {type: integer, description: 'The tasks that this call redacted.'}
        left: {type: integer, description: 'The selected tasks that are open or in doubt, and keep their text.'}
        left_tasks:
          type: array
          description: The first 100 of those.
          items:
            type: object
            required: [task_id, message]
            properties:
              task_id: {type: string}
              message: {type: string, description: 'Why, for a person.'}
        next: {type: integer, format: int64, description: 'Unless it is 0, call again with it as before.'}
    Paused:
      type: object
      required: [account, paused]
      properties:
        account: {type: string, nullable: true}
        paused: {type: boolean}
    Pause:
      type: object
      required: [since]
      properties:
        account: {type: string, nullable: true}
        since: {type: string, format: date-time}
    Worker:
      type: object
      required: [worker_id, name, sites, account, mode, version, not_ready, last_seen_at, last_seen_seconds, offline, signed_off]
      properties:
        worker_id: {$ref: '#/components/schemas/ID'}
        name: {type: string, nullable: true}
        sites: {type: array, items: {type: string}}
        account: {type: string, nullable: true}
        mode: {anyOf: [{$ref: '#/components/schemas/Mode'}, {$ref: '#/components/schemas/Null'}]}
        version: {type: string, nullable: true}
        not_ready: {type: string, nullable: true}
        last_seen_at: {type: string, format: date-time}
        last_seen_seconds: {type: number}
        offline: {type: boolean}
        signed_off: {type: boolean, description: 'It stopped on purpose, and raises no alert.'}
    Alert:
      type: object
      description: 'Without a token, /health gives only the kind.'
      required: [kind]
      properties:
        id: {type: integer, format: int64}
        kind: {$ref: '#/components/schemas/AlertKind'}
        subject: {type: string, nullable: true}
        cause: {type: string, nullable: true}
        message: {type: string, nullable: true}
        raised_at: {type: string, format: date-time, nullable: true}
        acked_at: {type: string, format: date-time, nullable: true}
        ended_at: {type: string, format: date-time, nullable: true}
    Event:
      type: object
      required: [seq, type, task_id, at, data]
      properties:
        seq: {type: integer, format: int64, description: 'Grows in the order of commit, not always by 1.'}
        type: {$ref: '#/components/schemas/EventType'}
        task_id: {type: string, nullable: true}
        at: {type: string, format: date-time}
        data: {$ref: '#/components/schemas/EventData'}
    EventData:
      type: object
      description: 'Only the parts that apply to the event''s type. Within them, empty fields are left out.'
      properties:
        task: {$ref: '#/components/schemas/TaskSummary'}
        report: {$ref: '#/components/schemas/Report'}
        late: {type: boolean}
        resolution: {$ref: '#/components/schemas/Resolution'}
        alert: {$ref: '#/components/schemas/Alert'}
        pause: {$ref: '#/components/schemas/Pause'}
        cancellation: {$ref: '#/components/schemas/Cancellation'}
        approval: {$ref: '#/components/schemas/Approval'}
        redacted_by: {type: string}
    TaskSummary:
      type: object
      description: 'The task just after the event.'
      required: [task_id, site, mode, status]
      properties:
        task_id: {$ref: '#/components/schemas/ID'}
        site: {type: string}
        account: {type: string}
        mode: {$ref: '#/components/schemas/Mode'}
        status: {$ref: '#/components/schemas/Status'}
        round: {type: integer}
        lease_owner: {type: string}
        lease_count: {type: integer}
        may_have_submitted: {type: boolean}
        known_state: {$ref: '#/components/schemas/State'}
        site_order_id: {type: string}
        payable_yen: {type: integer, format: int64, minimum: 0}
        error_code: {type: integer}
        detail: {type: string}
        settlement: {$ref: '#/components/schemas/Settlement'}
        metadata: {type: object, additionalProperties: {type: string}}
        result: {}
        revision: {type: integer, format: int64}
        payable: {$ref: '#/components/schemas/Money'}
        suspect_orders: {type: array, items: {type: string}}
        accepted: {type: boolean}
        shipments: {type: array, items: {$ref: '#/components/schemas/Shipment'}}
        kind: {type: string}
        not_before: {type: string, format: date-time}
        hold: {type: object, properties: {requested_by: {type: string}, reason: {type: string}}}
        attempts: {type: integer}
        awaits_worker: {type: boolean}
    EventPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Event'}}
        next: {type: integer, format: int64, description: 'The after for the next call.'}
        pruned_through: {type: integer, format: int64, description: 'Given only if pruned events were skipped: some up to this seq are missing.'}
    Health:
      type: object
      description: 'The fields that are not required come with a token.'
      required: [status, queued, alerts, open_alerts]
      properties:
        status: {type: string, enum: [ok, degraded], description: 'Degraded while any alert is open, or a periodic job is stuck.'}
        queued: {type: integer}
        alerts: {type: array, items: {$ref: '#/components/schemas/Alert'}, description: 'The newest 50 that are open.'}
        open_alerts: {type: integer}
        tasks: {type: object, additionalProperties: {type: integer}, description: 'Counts by status.'}
        oldest_queued_at: {type: string, format: date-time, nullable: true}
        active: {type: array, items: {$ref: '#/components/schemas/ActiveTask'}}
        workers: {type: array, items: {$ref: '#/components/schemas/Worker'}}
        workers_left_out: {type: integer, description: 'Offline workers that are not listed. All that are online are listed, and the 50 others that were last heard from.'}
        pauses: {type: array, items: {$ref: '#/components/schemas/Pause'}}
        jobs: {type: array, items: {$ref: '#/components/schemas/Job'}}
        version: {type: string}
    ActiveTask:
      type: object
      required: [task_id, site, account, worker_id, lease_expires_at, handover]
      properties:
        task_id: {$ref: '#/components/schemas/ID'}
        site: {type: string}
        account: {type: string, nullable: true}
        worker_id: {$ref: '#/components/schemas/ID'}
        lease_expires_at: {type: string, format: date-time}
        handover: {type: boolean, description: 'A reclaim waits for its worker''s next poll.'}
    Job:
      type: object
      required: [name, next_at, last_success_at, last_error, last_error_at]
      properties:
        name: {type: string}
        next_at: {type: string, format: date-time, nullable: true}
        last_success_at: {type: string, format: date-time, nullable: true}
        last_error: {type: string, nullable: true, description: 'It outlives a later success.'}
        last_error_at: {type: string, format: date-time, nullable: true}
        stuck_since: {type: string, format: date-time, nullable: true, description: 'The start of a run that has not ended within a minute.'}
    TaskPage:
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Task'}}
        total: {type: integer, description: 'All that match, whatever the paging.'}
    WorkerPage:
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Worker'}}
        total: {type: integer, description: 'All that match, whatever the paging.'}
    AlertPage:
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Alert'}}
        total: {type: integer, description: 'All that match, whatever the paging.'}

components:
  schemas:
    Submit:
      type: object
      additionalProperties: false
      required: [site, intent]
      properties:
        task_id: {anyOf: [{$ref: '#/components/schemas/ID'}, {$ref: '#/components/schemas/Null'}], description: 'Makes the submit safe to repeat. Without it, one is made.'}
        site: {type: string}
        intent: {type: object, description: 'At most 64 KiB. Only the worker reads it.'}
        priority: {type: integer, nullable: true, description: 'Higher goes first. The default is 0.'}
        mode: {anyOf: [{$ref: '#/components/schemas/Mode'}, {$ref: '#/components/schemas/Null'}], description: 'The default is live.'}
        account: {type: string, nullable: true, description: 'Limits the task to workers that declare it.'}
        assigned_worker: {anyOf: [{$ref: '#/components/schemas/ID'}, {$ref: '#/components/schemas/Null'}]}
        expires_at: {type: string, format: date-time, nullable: true, description: 'After this, the task is neither started nor permitted.'}
        metadata: {type: object, additionalProperties: {type: string}, nullable: true, description: 'The caller''s own. A repeated submit ignores it.'}
        settle_currency: {type: string, nullable: true, description: 'An ISO 4217 code, for an exchange rate to be locked.'}
        not_before: {type: string, format: date-time, nullable: true, description: 'The task is scheduled until then.'}
        hold:
          type: object
          nullable: true
          description: 'The task is held until someone other than the requester approves it.'
          additionalProperties: false
          required: [requested_by]
          properties:
            requested_by: {type: string}
            reason: {type: string, nullable: true}
        kind: {type: string, nullable: true, description: 'Written like an id. Only a worker that names it gets the permit.'}
    LeaseRequest:
      type: object
      properties:
        worker_id: {anyOf: [{$ref: '#/components/schemas/ID'}, {$ref: '#/components/schemas/Null'}]}
        claim_id: {anyOf: [{$ref: '#/components/schemas/ID'}, {$ref: '#/components/schemas/Null'}], description: 'Random, and kept until the task is done. A lease without one gets no permit.'}
        site: {type: string, nullable: true}
        account: {type: string, nullable: true, description: 'The worker''s account, or * for all.'}
        mode: {anyOf: [{$ref: '#/components/schemas/Mode'}, {$ref: '#/components/schemas/Null'}], description: 'Only a worker that declares one gets dry runs.'}
        wait: {type: number, nullable: true, description: 'Seconds. The default is 30.'}
        recover: {type: boolean, nullable: true, description: 'Also asks for stale tasks. It needs a claim_id.'}
        skip_in_doubt: {type: boolean, nullable: true, description: 'Limits recover to tasks that cannot have been submitted.'}
        due_looks: {type: boolean, nullable: true, description: 'Also asks for stale tasks whose verify_at has come. It needs a claim_id.'}
    Claim:
      type: object
      properties:
        task_id: {anyOf: [{$ref: '#/components/schemas/ID'}, {$ref: '#/components/schemas/Null'}], description: 'If given, the same as in the path.'}
        worker_id: {anyOf: [{$ref: '#/components/schemas/ID'}, {$ref: '#/components/schemas/Null'}], description: 'Required, here or in the query string.'}
        claim_id: {anyOf: [{$ref: '#/components/schemas/ID'}, {$ref: '#/components/schemas/Null'}]}
    PermitRequest:
      type: object
      allOf: [{$ref: '#/components/schemas/Claim'}]
      required: [request_id]
      properties:
        request_id: {allOf: [{$ref: '#/components/schemas/ID'}], description: 'Random, and held in memory only. The same id gets the same grant, and any other a refusal.'}
        kind: {type: string, nullable: true, description: 'Must be the task''s.'}
    Report:
      type: object
      description: 'A field that is left out keeps its earlier value.'
      allOf: [{$ref: '#/components/schemas/Claim'}]
      properties:
        state: {anyOf: [{$ref: '#/components/schemas/State'}, {$ref: '#/components/schemas/Null'}], description: 'Required without an outcome.'}
        outcome: {type: string, enum: [succeeded, failed, needs_human, null], nullable: true, description: 'Makes the report final.'}
        terminal: {type: boolean, nullable: true, description: 'Makes the report final, with the outcome that the state implies.'}
        no_order: {type: boolean, nullable: true, description: 'This lease placed no order and never will.'}
        account: {type: string, nullable: true}
        result: {allOf: [{$ref: '#/components/schemas/AnyJSON'}], description: 'The worker''s own JSON.'}
        site_order_id: {type: string, nullable: true}
        payable_yen: {type: integer, format: int64, minimum: 0, nullable: true}
        pay_deadline: {type: string, format: date-time, nullable: true}
        ordered_at: {type: string, format: date-time, nullable: true}
        evidence_ref: {type: string, nullable: true, description: 'A path on the worker''s machine.'}
        evidence_sha256: {type: string, nullable: true}
        error_code: {type: integer, nullable: true, description: '5001, 5004, or 5101 to 5111.'}
        detail: {type: string, nullable: true, description: 'For people. More than 4 KiB is cut.'}
        payable: {anyOf: [{$ref: '#/components/schemas/MoneyInput'}, {$ref: '#/components/schemas/Null'}], description: 'In place of payable_yen. If both are given in yen, payable_yen counts.'}
        suspect_orders: {type: array, items: {type: string}, nullable: true, description: 'Replaces the task''s list. An earlier holder can only add to it.'}
        suspect_details: {type: array, items: {$ref: '#/components/schemas/Suspect'}, nullable: true, description: 'With suspect_orders.'}
        accepted: {type: boolean, nullable: true, description: 'The shop showed its done page.'}
        may_have_submitted: {type: boolean, nullable: true, description: 'True raises the task''s flag. False changes nothing.'}
        shipments: {type: array, items: {$ref: '#/components/schemas/Shipment'}, nullable: true, description: 'Replaces the task''s list.'}
        reopens: {type: integer, nullable: true, description: 'The task''s count as the worker last saw it.'}
        retry: {type: boolean, nullable: true, description: 'Sends the task back, and spends an attempt. It needs a claim_id, no_order, and the outcome failed or needs_human.'}
        give_back: {type: boolean, nullable: true, description: 'As retry, but spends no attempt.'}
        after_seconds: {type: number, minimum: 0, nullable: true, description: 'How long the task is then scheduled.'}
        max_attempts: {type: integer, minimum: 0, nullable: true, description: 'The task fails when it has spent so many. The default is 10.'}
        look: {type: string, enum: [absent, unsure, skipped, null], nullable: true, description: 'The effect of a task in doubt was not found. It needs a claim_id and the outcome needs_human, which is put off until a second look.'}
        release_absent: {type: boolean, nullable: true, description: 'Asks that absent, at the second look, be a release and a retry.'}
        step_taken: {type: boolean, nullable: true, description: 'In a final report: this lease had the permit and used it. If the gateway has lost or released that permit, doubt raises may_have_submitted, and a second permit raises duplicate_order.'}
        step_skipped: {type: boolean, nullable: true, description: 'Raises the alert of that name.'}
    Approval:
      type: object
      additionalProperties: false
      required: [actor]
      properties:
        task_id: {type: string, nullable: true, description: 'If given, the same as in the path.'}
        actor: {type: string, description: 'Anyone but the requester.'}
        note: {type: string, nullable: true}
        revision: {type: integer, format: int64, minimum: 0, nullable: true, description: 'The one that the person saw. A mismatch is 6003.'}
    Cancellation:
      type: object
      properties:
        task_id: {type: string, nullable: true, description: 'If given, the same as in the path.'}
        revision: {type: integer, format: int64, minimum: 0, nullable: true, description: 'The one that the person saw. A mismatch is 6003.'}
        actor: {type: string, nullable: true, description: 'Who cancels. A named token gives it.'}
    Resolution:
      type: object
      additionalProperties: false
      required: [decision, lease_count, note]
      properties:
        task_id: {anyOf: [{$ref: '#/components/schemas/ID'}, {$ref: '#/components/schemas/Null'}], description: 'If given, the same as in the path.'}
        decision: {$ref: '#/components/schemas/Decision'}
        lease_count: {type: integer, description: 'The count that the person saw, so that a repeated click cannot hit a later attempt.'}
        actor: {type: string, description: 'Who decides. Required, unless a named token gives it.'}
        note: {type: string}
        force: {type: boolean, nullable: true, description: 'Decides although a submit may still be under way.'}
        site_order_id: {type: string, nullable: true, description: 'With ordered or abandon.'}
        payable_yen: {type: integer, format: int64, minimum: 0, nullable: true, description: 'With ordered.'}
        approved_total_yen: {type: integer, format: int64, minimum: 0, nullable: true, description: 'With retry and not_ordered.'}
        account: {type: string, nullable: true, description: 'With retry and not_ordered.'}
        expires_at: {type: string, format: date-time, nullable: true, description: 'With retry and not_ordered.'}
        revision: {type: integer, format: int64, minimum: 0, nullable: true, description: 'The one that the person saw. A mismatch is 6003.'}
        payable: {anyOf: [{$ref: '#/components/schemas/MoneyInput'}, {$ref: '#/components/schemas/Null'}], description: 'In place of payable_yen.'}
        approved_total: {anyOf: [{$ref: '#/components/schemas/MoneyInput'}, {$ref: '#/components/schemas/Null'}], description: 'In place of approved_total_yen.'}
    Registration:
      type: object
      properties:
        worker_id: {anyOf: [{$ref: '#/components/schemas/ID'}, {$ref: '#/components/schemas/Null'}], description: 'If given, the same as in the path.'}
        name: {type: string, nullable: true, description: 'An empty one keeps the old name.'}
        sites: {type: array, items: {type: string}, nullable: true}
        account: {type: string, nullable: true}
        mode: {anyOf: [{$ref: '#/components/schemas/Mode'}, {$ref: '#/components/schemas/Null'}]}
        version: {type: string, nullable: true}
        not_ready: {type: string, nullable: true, description: 'Why the worker takes no tasks.'}
    Redaction:
      type: object
      additionalProperties: false
      description: 'Give task_id, or else account, updated_before or both.'
      properties:
        task_id: {type: string, nullable: true}
        account: {type: string, minLength: 1, nullable: true}
        updated_before: {type: string, format: date-time, nullable: true, description: 'Selects the tasks whose last change was before it.'}
        actor: {type: string, nullable: true}
        limit: {type: integer, minimum: 0, nullable: true, description: 'How many tasks to look at: 200 by default, and 500 at most.'}
        before: {type: integer, format: int64, minimum: 0, nullable: true, description: 'The last answer''s next.'}
    PauseRequest:
      type: object
      additionalProperties: false
      properties:
        account: {type: string, nullable: true, description: 'Without it, the whole gateway.'}
    Notice:
      type: object
      description: 'Notices with the same kind, subject and cause are one alert.'
      required: [kind, subject]
      properties:
        kind: {$ref: '#/components/schemas/AlertKind'}
        subject: {type: string, description: 'A task, a worker or an order number.'}
        cause: {type: string, nullable: true, description: 'Tells apart alerts of one kind on one subject.'}
        message: {type: string, nullable: true}
        ended: {type: boolean, nullable: true, description: 'The cause is over.'}

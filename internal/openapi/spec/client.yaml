paths:
  /api/v1/client/registration:
    put:
      operationId: registerClient
      tags: [client]
      summary: Register a client, or update it
      description: It touches no task. The client shows in the list of workers, with its device and capabilities as the version. A claim also registers.
      security: [{worker: []}]
      parameters:
        - {$ref: '#/components/parameters/X-Client-Id'}
        - {$ref: '#/components/parameters/X-Request-Id'}
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/ClientProfile'}}}}
      responses:
        '200':
          description: The client is registered.
          content: {application/json: {schema: {$ref: '#/components/schemas/ClientRegistration'}}}
        default: {$ref: '#/components/responses/ClientError'}
  /api/v1/client/tasks/claim:
    post:
      operationId: claimClientTask
      tags: [client]
      summary: Claim one task
      description: |
        A client gets the purchases that are assigned to it, then other purchases, then collects. Collects run beside purchases.
        A `dry_run` client never gets a live task.

        A purchase needs `goods_id`, `goods_url` and `options` that are not empty, and `quantity` and `max_price_cent` above 0. A task
        without them fails with 5101 when its turn comes, and no client sees it. A total that a person approved in CNY replaces `max_price_cent`.

        A repeat with the same X-Request-Id gets the same task while the client still has it, renews a purchase's lease, and never gets
        a second task. It finishes a claim that a crash cut short, and may wait up to 5 seconds for the first try.

        A client has RAKUTEN_CLIENT_API_LEASE_SECONDS for a task. A collect also ends RAKUTEN_QUERY_TTL_SECONDS after its submit.
      security: [{worker: []}]
      parameters:
        - {$ref: '#/components/parameters/X-Client-Id'}
        - {$ref: '#/components/parameters/X-Request-Id'}
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/ClientProfile'}}}}
      responses:
        '200':
          description: The task.
          content:
            application/json:
              schema: {type: object, required: [task], properties: {task: {$ref: '#/components/schemas/ClientTask'}}}
        '204': {description: There is nothing to do.}
        default: {$ref: '#/components/responses/ClientError'}
  /api/v1/client/tasks/{id}/result:
    post:
      operationId: submitClientResult
      tags: [client]
      summary: Submit a result
      description: |
        A live purchase succeeds, in the state `awaiting_payment`, if it has `mode: live`, `order_submitted: true`,
        `payment_attempted: false`, `payment_status: unpaid`, `match_status: matched`, an order number, a time with a zone, and no total
        above the limit. Only the client checks that the time is near its own press. A dry run succeeds with `mode: dry_run` and no sign
        of an order. Any other result makes the task `needs_human`: its `detail` lists what falls short, and any order number is kept.
        A collect's `pdd_data` becomes the query's result.

        A submission is accepted from any client that ever had the task, even after the task went stale, was abandoned or went to
        another client. A late order or doubt stops a released task and calls a person, and a second order raises `duplicate_order`.
        After a restore, any client may submit for a task that was put in doubt, since the backup lacks later claims.
      security: [{worker: []}]
      parameters:
        - {$ref: '#/components/parameters/clientTaskID'}
        - {$ref: '#/components/parameters/X-Client-Id'}
        - {$ref: '#/components/parameters/X-Request-Id'}
        - {$ref: '#/components/parameters/clientKey'}
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/ClientResult'}}}}
      responses:
        '200': {$ref: '#/components/responses/ClientReceipt'}
        default: {$ref: '#/components/responses/ClientError'}
  /api/v1/client/tasks/{id}/failure:
    post:
      operationId: submitClientFailure
      tags: [client]
      summary: Submit a failure
      description: |
        It is accepted from any client that ever had the task. No failure hands a task out again.

        `failed` and `cancelled` make a purchase `failed`, on the client's word that it placed no order. `manual_review`, `retry_wait`,
        and any failure at the step `reconcile_order` of a live task, make it `needs_human`, with the client's code in `detail` and its
        artifact ids in `evidence_ref`.
      security: [{worker: []}]
      parameters:
        - {$ref: '#/components/parameters/clientTaskID'}
        - {$ref: '#/components/parameters/X-Client-Id'}
        - {$ref: '#/components/parameters/X-Request-Id'}
        - {$ref: '#/components/parameters/clientKey'}
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/ClientFailure'}}}}
      responses:
        '200': {$ref: '#/components/responses/ClientReceipt'}
        default: {$ref: '#/components/responses/ClientError'}

components:
  parameters:
    X-Client-Id: {name: X-Client-Id, in: header, required: true, schema: {$ref: '#/components/schemas/ID'}}
    X-Request-Id: {name: X-Request-Id, in: header, schema: {type: string}, description: 'New for each call, and the same for its repeats.'}
    clientTaskID: {name: id, in: path, required: true, schema: {type: string}, description: As the claim gave it.}
    clientKey: {name: Idempotency-Key, in: header, required: true, schema: {type: string, maxLength: 512}, description: 'The same key with other content is 409.'}

  responses:
    ClientReceipt:
      description: The submission is stored. This does not say that the task succeeded.
      content:
        application/json:
          schema:
            type: object
            required: [accepted, result_id, accepted_at]
            properties:
              accepted: {type: boolean, enum: [true]}
              result_id: {type: string}
              task_status: {type: string, description: 'For a failure: the status of the task or query just after it.'}
              accepted_at: {$ref: '#/components/schemas/Time'}
    ClientError:
      description: |
        A refusal or a failure. Repeat only a retryable one, with the same key. Unknown fields are never a cause. If a refused
        submission names an order that no task has, `orphan_order` is raised.

        | Status | Code | Cause |
        | --- | --- | --- |
        | 400 | `MISSING_CLIENT_ID`, `INVALID_CLIENT_ID`, `INVALID_IDEMPOTENCY_KEY` | That header is missing or unfit. |
        | 400 | `INVALID_BODY` | It is no JSON object, or has a profile's field of the wrong type, or an unknown `result_type` or `status`. |
        | 401 | `UNAUTHORIZED` | The token is not the worker's. |
        | 403 | `TASK_NOT_ASSIGNED` | This client never had the task. |
        | 404, 405 | `TASK_NOT_FOUND`, `NO_SUCH_ROUTE` | There is no such task, route or method. |
        | 409 | `IDEMPOTENCY_CONFLICT` | This client used the key for other content. Key order and spacing make no difference. |
        | 413 | `BODY_TOO_LARGE` | A profile is over 256 KiB, or a submission over both 4 MiB and twice RAKUTEN_QUERY_RESULT_MAX_BYTES. |
        | 422 | `INVALID_CLIENT_PROFILE` | The name is too long, the types are missing or unknown, the mode is unknown, or a schema version is below 1. |
        | 422 | `INVALID_RESULT` | A collect has no `pdd_data`, an unknown `price_granularity`, or a price that is not whole cents or null. |
        | 500, 503 | `CLIENT_REGISTER_FAILED`, `UNAVAILABLE` | The failure will pass, and is retryable. |
      headers:
        Retry-After: {schema: {type: integer}, description: 'Seconds, when it is retryable.'}
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: object
                required: [code, message, retryable, request_id, details]
                properties:
                  code:
                    type: string
                    enum: [MISSING_CLIENT_ID, INVALID_CLIENT_ID, INVALID_IDEMPOTENCY_KEY, INVALID_BODY, UNAUTHORIZED, TASK_NOT_ASSIGNED,
                      TASK_NOT_FOUND, NO_SUCH_ROUTE, IDEMPOTENCY_CONFLICT, BODY_TOO_LARGE, INVALID_CLIENT_PROFILE, INVALID_RESULT,
                      CLIENT_REGISTER_FAILED, UNAVAILABLE]
                  message: {type: string}
                  retryable: {type: boolean}
                  request_id: {type: string}
                  details: {type: object}

  schemas:
    ClientTaskType: {type: string, enum: [collect, purchase]}
    ClientProfile:
      type: object
      required: [supported_types]
      properties:
        client:
          type: object
          properties:
            name: {type: string, maxLength: 50, description: 'An empty one keeps the old name. A claim never replaces a name.'}
        supported_types: {type: array, minItems: 1, items: {$ref: '#/components/schemas/ClientTaskType'}}
        device:
          type: object
          properties: {address: {type: string}, platform: {type: string}, pdd_package: {type: string}}
        capabilities:
          type: object
          properties:
            purchase_mode: {allOf: [{$ref: '#/components/schemas/Mode'}], description: 'dry_run if it is left out.'}
            schema_versions: {type: array, items: {type: integer, minimum: 1}}
    ClientRegistration:
      type: object
      required: [registered, client_id, registered_at]
      properties:
        registered: {type: boolean, enum: [true]}
        client_id: {$ref: '#/components/schemas/ID'}
        registered_at: {$ref: '#/components/schemas/Time'}
    ClientTask:
      type: object
      required: [id, type, execution_mode, version, priority, payload, created_at, updated_at]
      properties:
        id: {type: string, description: 'Send it back as it came. For a purchase it is the task_id, and for a collect the query_id, a tilde and its seq.'}
        type: {$ref: '#/components/schemas/ClientTaskType'}
        execution_mode: {$ref: '#/components/schemas/Mode'}
        version: {type: integer, description: Rises each time that the task is handed out.}
        priority: {type: integer}
        payload: {type: object, description: 'The intent, or the query''s params. A purchase always has goods_id, goods_url, options, quantity and max_price_cent.'}
        created_at: {$ref: '#/components/schemas/Time'}
        updated_at: {$ref: '#/components/schemas/Time'}
    ClientResult:
      type: object
      required: [result_type]
      properties:
        task_version: {type: integer}
        attempt_id: {type: string}
        result_type: {$ref: '#/components/schemas/ClientTaskType'}
        completed_at: {$ref: '#/components/schemas/Time'}
        pdd_data: {type: object, description: 'Required for a collect. price_granularity is color or sku, and each price is whole cents or null.'}
        purchase:
          type: object
          properties:
            mode: {$ref: '#/components/schemas/Mode'}
            order_submitted: {type: boolean}
            payment_attempted: {type: boolean}
            payment_status: {type: string, description: A live purchase succeeds only with unpaid.}
            match_status: {type: string, description: A live purchase succeeds only with matched.}
            order_no: {type: string}
            ordered_at: {$ref: '#/components/schemas/Time'}
            total_price_cent: {type: integer, format: int64, description: The order's total in CNY cents.}
            price_cent: {type: integer, format: int64, description: Read as the total if total_price_cent is left out.}
    ClientFailure:
      type: object
      required: [status]
      properties:
        task_version: {type: integer}
        attempt_id: {type: string}
        status: {type: string, enum: [retry_wait, manual_review, failed, cancelled]}
        error:
          type: object
          properties: {code: {type: string}, message: {type: string}, retryable: {type: boolean}, step: {type: string}}
        diagnostics:
          type: object
          properties: {artifact_ids: {type: array, items: {type: string}}}
        reported_at: {$ref: '#/components/schemas/Time'}

paths:
  /api/v1/client/registration:
    put:
      operationId: registerClient
      tags: [client]
      summary: Register a client, or update it
      description: It touches no task. The client shows in the list of workers.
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
      description: 'A repeat with the same X-Request-Id gets the same task while the client still has it, and never a second one.'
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
      description: 'It is accepted from any client that ever had the task. A purchase that falls short is kept, and needs a person.'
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
      description: 'It is accepted from any client that ever had the task. No failure hands a purchase out again.'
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
      description: A refusal or a failure.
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
        id: {type: string, description: Opaque.}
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

components:
  schemas:
    QueryStatus:
      type: string
      enum: [queued, leased, succeeded, failed, expired]
    QuerySubmit:
      type: object
      additionalProperties: false
      required: [site, kind]
      properties:
        query_id: {allOf: [{$ref: '#/components/schemas/ID'}], nullable: true}
        site: {type: string}
        kind: {type: string, description: 'order_list, order_detail or item_detail; also collect while the client API is served.'}
        params: {type: object, nullable: true, description: 'Only the worker reads it.'}
        account: {type: string, nullable: true}
    QueryAnswer:
      type: object
      required: [success]
      properties:
        query_id: {allOf: [{$ref: '#/components/schemas/ID'}], nullable: true}
        worker_id: {allOf: [{$ref: '#/components/schemas/ID'}], nullable: true, description: 'Required, here or in the query string.'}
        attempt: {type: integer, nullable: true, description: 'The lease''s. One from an earlier attempt is 6006.'}
        success: {type: boolean}
        result: {nullable: true}
        error_code: {type: integer, nullable: true}
        error_message: {type: string, nullable: true}
    Query:
      type: object
      required: [query_id, seq, site, kind, params, account, created_at, expires_at, status, updated_at, attempts,
        lease_owner, lease_expires_at, result, error_code, error_message]
      properties:
        query_id: {$ref: '#/components/schemas/ID'}
        seq: {type: integer, format: int64}
        site: {type: string}
        kind: {type: string}
        params: {type: object, nullable: true}
        account: {type: string, nullable: true}
        created_at: {type: string, format: date-time}
        expires_at: {type: string, format: date-time}
        status: {$ref: '#/components/schemas/QueryStatus'}
        updated_at: {type: string, format: date-time}
        attempts: {type: integer}
        lease_owner: {type: string, nullable: true}
        lease_expires_at: {type: string, format: date-time, nullable: true}
        result: {nullable: true}
        error_code: {type: integer, nullable: true}
        error_message: {type: string, nullable: true}
    QueryReceipt:
      type: object
      allOf: [{$ref: '#/components/schemas/Query'}]
      required: [created]
      properties:
        created: {type: boolean}
    QueryLease:
      type: object
      allOf: [{$ref: '#/components/schemas/Query'}]
      required: [attempt, lease_ttl_seconds, result_max_bytes]
      properties:
        attempt: {type: integer}
        lease_ttl_seconds: {type: number}
        result_max_bytes: {type: integer}
    QueryAck:
      type: object
      required: [query_id, status]
      properties:
        query_id: {$ref: '#/components/schemas/ID'}
        status: {$ref: '#/components/schemas/QueryStatus'}
    QueryPage:
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Query'}}
        total: {type: integer, description: 'All that match, whatever the paging.'}

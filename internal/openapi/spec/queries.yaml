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
        query_id: {anyOf: [{$ref: '#/components/schemas/ID'}, {$ref: '#/components/schemas/Null'}]}
        site: {type: string}
        kind: {type: string, description: 'order_list, order_detail or item_detail; also collect while the client API is served.'}
        params:
          type: object
          nullable: true
          description: |
            Only the worker reads it. The shop worker fails a query with an unknown key, and does not touch the shop.

            - `order_list` takes `since` and `max_pages` (1 to 20; 3 by default). `since` is a time with an offset, or a date, which
              means midnight in the worker's time zone.
            - `order_detail` takes `order_number`.
            - `item_detail` takes `item_url`.
        account: {type: string, nullable: true}
    QueryAnswer:
      type: object
      required: [success]
      properties:
        query_id: {anyOf: [{$ref: '#/components/schemas/ID'}, {$ref: '#/components/schemas/Null'}]}
        worker_id: {anyOf: [{$ref: '#/components/schemas/ID'}, {$ref: '#/components/schemas/Null'}], description: 'Required, here or in the query string.'}
        attempt: {type: integer, nullable: true, description: 'The lease''s. One from an earlier attempt is 6006.'}
        success: {type: boolean}
        result: {$ref: '#/components/schemas/AnyJSON'}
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
        result:
          allOf: [{$ref: '#/components/schemas/AnyJSON'}]
          description: |
            The worker's own JSON. From the shop worker:

            - `order_list` has `orders`, `window_fully_covered`, `stopped_because` and `raw_pages`. The window is covered only if the
              worker saw an order older than `since`, or the end of the history.
            - `order_detail` has `found`, `stage_label` (the shop's word), `order_state`, `order` and `raw`. `found: false` is no
              error, since a shop may list an order late.
            - `item_detail` has `title`, `variants` (`variant_id`, `price`, `sold_out`, and `stock` where shown), `options` and `raw`.

            An order has `order_number`, `order_date`, `shop_id`, `shop_name`, `order_state` and `items` (`item_id`, `item_name`,
            `item_url`), which are null where the shop does not show them. Where they apply, it also has `total`, `shipments`, `note`,
            `date_only` and `state_unsure`. `total_yen` and `price_yen` are null in any other currency.

            `raw` and `raw_pages` hold the shop's own JSON, whose form can change. A result that is too large, or nested deeper than
            32 levels, loses them and gets `raw_omitted: true`. If it is still too large, the query fails.
        error_code: {type: integer, nullable: true, description: 'A reason code, as for a task, or 1500 if the worker panicked.'}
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

components:
  schemas:
    DeliveryStatus:
      type: string
      enum: [pending, delivered, dead]
    Delivery:
      type: object
      required: [id, endpoint, webhook_id, seq, type, task_id, created_at, status, attempts, next_attempt_at,
        last_attempt_at, last_status, last_error]
      properties:
        id: {type: integer, format: int64}
        endpoint: {type: string, description: 'The first endpoint is named default, and the others by their number.'}
        webhook_id: {type: string, description: 'The webhook-id header, the same at each attempt.'}
        seq: {type: integer, format: int64, description: 'The event''s.'}
        type: {$ref: '#/components/schemas/EventType'}
        task_id: {type: string, nullable: true}
        created_at: {type: string, format: date-time}
        status: {$ref: '#/components/schemas/DeliveryStatus'}
        attempts: {type: integer}
        next_attempt_at: {type: string, format: date-time, nullable: true}
        last_attempt_at: {type: string, format: date-time, nullable: true}
        last_status: {type: integer, nullable: true, description: 'The HTTP status of the last attempt, if an answer came.'}
        last_error: {type: string, nullable: true}
    ReplayRequest:
      type: object
      additionalProperties: false
      properties:
        endpoint: {type: string, nullable: true, description: 'Without it, all endpoints.'}
    Replayed:
      type: object
      required: [replayed]
      properties:
        replayed: {type: integer}
    DeliveryPage:
      type: object
      required: [items, total]
      properties:
        items: {type: array, items: {$ref: '#/components/schemas/Delivery'}}
        total: {type: integer, description: 'All that match, whatever the paging.'}

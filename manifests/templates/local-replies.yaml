apiVersion: patchwarden.dev/v1alpha1
kind: PatchTemplate
metadata:
  name: local-replies
spec:
  description: Changes the body or status of the replies that Envoy makes itself, such as a 404 for no route.
  parameters:
    required: [replies]
    properties:
      listener: { type: string, description: One Gateway listener. All of them by default. }
      replies:
        type: array
        minItems: 1
        maxItems: 32
        items:
          type: object
          additionalProperties: false
          required: [status]
          minProperties: 2
          properties:
            status: { type: integer, minimum: 200, maximum: 599, description: The status of the reply to change. }
            newStatus: { type: integer, minimum: 200, maximum: 599 }
            body: { type: string, minLength: 1, maxLength: 4096, description: Sent as it is. }
            contentType: { type: string, pattern: "^[ -~]{1,128}$", description: text/plain by default. }
    examples:
      - replies:
          - { status: 404, body: '{"error":"not found"}', contentType: application/json }
          - { status: 503, newStatus: 502 }
  merges:
    - scope: connectionManager
      select:
        listener: { $param: listener }
      merge:
        local_reply_config:
          mappers:
            $each: replies
            $item:
              filter:
                status_code_filter:
                  comparison:
                    op: EQ
                    value:
                      default_value: { $param: item.status }
                      runtime_key: patchwarden.local_reply.unused
              status_code: { $param: item.newStatus }
              body:
                inline_string: { $param: item.body }
              # The body goes in by reference, so that a % in it is never read as a command.
              body_format_override:
                $if: item.contentType
                content_type: { $param: item.contentType }
                text_format_source: { inline_string: "%LOCAL_REPLY_BODY%" }

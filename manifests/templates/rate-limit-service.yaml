apiVersion: patchwarden.dev/v1alpha1
kind: PatchTemplate
metadata:
  name: rate-limit-service
spec:
  description: Asks an external gRPC rate-limit service about each request. Adds its cluster, the filter and the actions.
  parameters:
    required: [host, domain]
    properties:
      host: { type: string, format: hostname, description: The service's DNS name or IPv4 address. }
      port: { type: integer, minimum: 1, maximum: 65535, default: 8081 }
      domain: { type: string, minLength: 1, maxLength: 253, description: The domain in the service's own config. }
      timeout: { type: string, pattern: "^[0-9]+([.][0-9]{1,9})?s$", default: 0.1s }
      failClosed: { type: boolean, default: false, description: Refuse requests when the service does not answer. }
      descriptors:
        description: One descriptor is sent for each item, made of the client's address and the headers that it lists.
        type: array
        minItems: 1
        maxItems: 16
        default: [[{ source: remoteAddress }]]
        items:
          type: array
          minItems: 1
          maxItems: 8
          items:
            type: object
            additionalProperties: false
            required: [source]
            properties:
              source: { type: string, enum: [remoteAddress, header, constant] }
              key: { type: string, minLength: 1, description: The entry's key. }
              header: { type: string, pattern: "^:?[A-Za-z0-9_-]+$" }
              value: { type: string, minLength: 1 }
            allOf:
              - if: { properties: { source: { const: header } } }
                then: { required: [header, key] }
              - if: { properties: { source: { const: constant } } }
                then: { required: [value] }
      listener: { type: string, description: One Gateway listener. All of them by default. }
      hostname: { type: string, description: One virtual host. All of them by default. }
      name:
        description: Names the cluster and the filter.
        type: string
        pattern: "^rate-limit-[a-z0-9-]{1,52}$"
        default: rate-limit-service
      stage:
        description: Pairs the filter with its actions. Envoy Gateway's own rate limits use 0.
        type: integer
        minimum: 1
        maximum: 10
        default: 1
    examples:
      - host: ratelimit.limits.svc.cluster.local
        domain: shop
        descriptors:
          - [{ source: remoteAddress }]
          - [{ source: constant, value: api }, { source: header, header: x-user, key: user }]
  merges:
    - scope: cluster
      add:
        name: { $param: name }
        type: STRICT_DNS
        dns_lookup_family: V4_PREFERRED
        connect_timeout: 5s
        typed_extension_protocol_options:
          envoy.extensions.upstreams.http.v3.HttpProtocolOptions:
            "@type": type.googleapis.com/envoy.extensions.upstreams.http.v3.HttpProtocolOptions
            explicit_http_config: { http2_protocol_options: {} }
        load_assignment:
          cluster_name: { $param: name }
          endpoints:
            - lb_endpoints:
                - endpoint:
                    address:
                      socket_address: { address: { $param: host }, port_value: { $param: port } }
    - scope: httpFilter
      select: { listener: { $param: listener }, hostname: { $param: hostname } }
      before: envoy.filters.http.router
      add:
        name: { $param: name }
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit
          domain: { $param: domain }
          stage: { $param: stage }
          timeout: { $param: timeout }
          failure_mode_deny: { $param: failClosed }
          rate_limit_service:
            transport_api_version: V3
            grpc_service:
              envoy_grpc: { cluster_name: { $param: name } }
    - scope: virtualHost
      select: { listener: { $param: listener }, hostname: { $param: hostname } }
      merge:
        rate_limits:
          $each: descriptors
          $item:
            stage: { $param: stage }
            actions:
              $each: item
              $item:
                $switch: item.source
                $cases:
                  remoteAddress:
                    remote_address: {}
                  header:
                    request_headers: { header_name: { $param: item.header }, descriptor_key: { $param: item.key } }
                  constant:
                    generic_key: { descriptor_value: { $param: item.value }, descriptor_key: { $param: item.key } }

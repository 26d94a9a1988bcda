apiVersion: patchwarden.dev/v1alpha1
kind: PatchTemplate
metadata:
  name: backend-settings
spec:
  description: Tunes the clusters behind ext auth, ext proc, access-log sinks or tracing.
  parameters:
    required: [backend]
    anyOf:
      - required: [keepalive]
      - required: [connectTimeout]
      - required: [healthCheck]
      - required: [loadBalancer]
      - required: [circuitBreaker]
    definitions:
      duration: { type: string, pattern: "^[0-9]+([.][0-9]{1,9})?s$" }
      count: { type: integer, minimum: 1, maximum: 4294967295 }
    properties:
      backend: { type: string, enum: [extAuth, extProc, accessLog, tracing] }
      policy: { type: string, description: One SecurityPolicy or EnvoyExtensionPolicy. All of them by default. }
      keepalive:
        type: object
        additionalProperties: false
        properties:
          probes: { $ref: "#/definitions/count" }
          idleSeconds: { $ref: "#/definitions/count" }
          intervalSeconds: { $ref: "#/definitions/count" }
      connectTimeout: { $ref: "#/definitions/duration" }
      healthCheck:
        type: object
        additionalProperties: false
        properties:
          type: { type: string, enum: [TCP, HTTP, GRPC], default: TCP }
          path: { type: string, pattern: "^/[!-~]*$", default: /healthz, description: For HTTP. }
          service: { type: string, default: "", description: For GRPC. }
          interval: { $ref: "#/definitions/duration", default: 5s }
          timeout: { $ref: "#/definitions/duration", default: 1s }
          unhealthyThreshold: { $ref: "#/definitions/count", default: 3 }
          healthyThreshold: { $ref: "#/definitions/count", default: 1 }
      loadBalancer: { type: string, enum: [RoundRobin, LeastRequest, Random] }
      circuitBreaker:
        type: object
        additionalProperties: false
        properties:
          maxConnections: { $ref: "#/definitions/count" }
          maxPendingRequests: { $ref: "#/definitions/count" }
          maxRequests: { $ref: "#/definitions/count" }
          maxRetries: { $ref: "#/definitions/count", default: 1024 }
    examples:
      - backend: extAuth
        keepalive: { probes: 3, idleSeconds: 60, intervalSeconds: 10 }
        connectTimeout: 2s
        healthCheck: { type: GRPC }
        loadBalancer: RoundRobin
        circuitBreaker: { maxConnections: 4096 }
  merges:
    - scope: cluster
      select: { backend: { $param: backend }, policy: { $param: policy } }
      # Appending would leave Envoy Gateway's own settings in force.
      replace: [health_checks, load_balancing_policy, circuit_breakers.thresholds]
      merge:
        connect_timeout: { $param: connectTimeout }
        upstream_connection_options:
          tcp_keepalive:
            $if: keepalive
            keepalive_probes: { $param: keepalive.probes }
            keepalive_time: { $param: keepalive.idleSeconds }
            keepalive_interval: { $param: keepalive.intervalSeconds }
        health_checks:
          - $if: healthCheck
            interval: { $param: healthCheck.interval }
            timeout: { $param: healthCheck.timeout }
            unhealthy_threshold: { $param: healthCheck.unhealthyThreshold }
            healthy_threshold: { $param: healthCheck.healthyThreshold }
            tcp_health_check:
              $switch: healthCheck.type
              $cases: { TCP: {} }
            http_health_check:
              $switch: healthCheck.type
              $cases: { HTTP: { path: { $param: healthCheck.path }, host: localhost } }
            grpc_health_check:
              $switch: healthCheck.type
              $cases: { GRPC: { service_name: { $param: healthCheck.service }, authority: localhost } }
        load_balancing_policy:
          policies:
            - typed_extension_config:
                $switch: loadBalancer
                $cases:
                  RoundRobin:
                    name: envoy.load_balancing_policies.round_robin
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.load_balancing_policies.round_robin.v3.RoundRobin
                      locality_lb_config: { locality_weighted_lb_config: {} }
                  LeastRequest:
                    name: envoy.load_balancing_policies.least_request
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.load_balancing_policies.least_request.v3.LeastRequest
                      locality_lb_config: { locality_weighted_lb_config: {} }
                  Random:
                    name: envoy.load_balancing_policies.random
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.load_balancing_policies.random.v3.Random
                      locality_lb_config: { locality_weighted_lb_config: {} }
        circuit_breakers:
          thresholds:
            - max_connections: { $param: circuitBreaker.maxConnections }
              max_pending_requests: { $param: circuitBreaker.maxPendingRequests }
              max_requests: { $param: circuitBreaker.maxRequests }
              max_retries: { $param: circuitBreaker.maxRetries }

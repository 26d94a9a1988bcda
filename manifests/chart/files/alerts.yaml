groups:
  - name: patchwarden
    rules:
      - alert: PatchwardenDown
        expr: absent(patchwarden_ready == 1)
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: No patchwarden replica is ready.
          description: Patch policies cannot be created or changed without break-glass, and other changes go unreviewed.
      - alert: PatchwardenWebhooksMissing
        expr: max(patchwarden_webhooks_registered) == 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: A webhook configuration of patchwarden was deleted.
          description: Changes go unreviewed, and guardrails are not enforced. Apply the chart again.
      - alert: PatchwardenReviewsFailing
        expr: sum(increase(patchwarden_reviews_total{outcome="failed"}[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Reviews ended in an internal error or missed their deadline.
          description: Look in the log for review lines whose outcome is failed.
      - alert: PatchwardenReviewsSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(patchwarden_review_duration_seconds_bucket[10m]))) > 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One review in a hundred takes more than 5 seconds.
          description: A review that runs out of time is answered as unverified. Give the twin more CPU.
      - alert: PatchwardenSheddingLoad
        expr: sum(increase(patchwarden_refused_requests_total{status="429"}[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Requests were turned away because too many were waiting.
          description: Those that fail open may have been stored without a review.
      - alert: PatchwardenCacheStale
        expr: patchwarden_cache_age_seconds > 180
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.pod }} has not heard from the API server for {{ $value | humanizeDuration }}."
          description: Its reviews rest on objects that may be out of date.
      - alert: PatchwardenTwinDown
        expr: patchwarden_twin_ready == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The twin of {{ $labels.pod }} is not translating.
          description: Changes to Gateways and routes are unverified. Read the log of the twin container.
      - alert: PatchwardenTwinVersionSkew
        expr: patchwarden_twin_version_skew == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The twin of {{ $labels.pod }} is not the controller's release of Envoy Gateway.
          description: Verdicts may be wrong. Look in the log for "the twin cannot follow", or set twin.image to the controller's.
      - alert: PatchwardenHasNoSecondOpinion
        expr: patchwarden_envoy_ready == 0 or patchwarden_envoy_version_skew == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The Envoy pod does not answer {{ $labels.pod }}, or is not the proxies' version.
          description: Patches are judged by the rules alone. Describe the pod patchwarden-envoy-0, and look in the log for "the Envoy pod".
      - alert: PatchwardenCertificateExpiring
        expr: patchwarden_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: The certificate of {{ $labels.pod }} expires in {{ $value | humanizeDuration }}.
          description: It should have been renewed by now. The log says why it was not.
      - alert: PatchwardenAuditHasNoLeader
        expr: max(patchwarden_audit_leader) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: No replica holds the audit's Lease.
          description: Reports, the last known good states and the alerts on proxies are not being updated.
      - alert: PatchwardenAuditFailing
        expr: sum(increase(patchwarden_audit_errors_total[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Steps of the audit keep failing.
          description: Reports or last known good states may be out of date. Look in the leader's log for "the audit cannot".
      - alert: PatchwardenCannotReadProxies
        expr: max by (gateway) (patchwarden_unreadable_proxies) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Proxies of {{ $labels.gateway }} cannot be read.
          description: Rejections go unseen, and no good state is recorded. In Gateway namespace mode, set portForward.extraNamespaces.
      - alert: EnvoyRejectsConfig
        expr: max by (gateway) (patchwarden_proxy_rejections) > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Proxies of {{ $labels.gateway }} reject their config.
          description: They keep the old one, and a new pod gets none. Run patchwarden status, then fix the policy or roll back.
      - alert: EnvoyGatewayObjectFailing
        expr: max by (gateway) (patchwarden_audit_failing_objects) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} stored objects keep config from reaching the proxies of {{ $labels.gateway }}."
          description: Run kubectl get patchreports -A to see which, and why.
      - alert: EnvoyPatchPolicyFailing
        expr: max by (gateway) (patchwarden_audit_failing_policies) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value }} stored patch policies of {{ $labels.gateway }} would be denied today."
          description: Their Events and reports give the reasons.
      - alert: PatchGuardrailRequirementUnmet
        expr: max by (gateway) (patchwarden_audit_unmet_requirements) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.gateway }} lacks a setting that a guardrail requires."
          description: The log of the audit's leader names the listener or cluster, and the setting.
      - alert: EnvoyDrainingListenerStale
        expr: max by (gateway) (patchwarden_stale_draining_listeners) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A draining listener of {{ $labels.gateway }} lacks what a patch sets.
          description: Its open connections keep the old behaviour. patchwarden status names the pods.
      - alert: PatchwardenBreakGlassInUse
        expr: max by (gateway) (patchwarden_audit_break_glass_policies) > 0
        labels: { severity: info }
        annotations:
          summary: A patch policy of {{ $labels.gateway }} carries the break-glass annotation.
          description: Remove the annotation once the policy has been looked at.

import { Counter, Histogram, type Registry } from "prom-client";
import type { Answer } from "./answer.js";

export interface ReviewMetrics {
  reviewed(labels: { webhook: string; kind: string; operation: string }, answer: Answer, seconds: number): void;
  refused(status: number): void;
}

/** No label takes its value from a caller's text, so the number of series is bounded. */
export function reviewMetrics(registry: Registry): ReviewMetrics {
  const registers = [registry];
  const reviews = new Counter({
    name: "patchwarden_reviews_total",
    help: "Admission reviews, by outcome.",
    labelNames: ["webhook", "kind", "operation", "outcome"],
    registers,
  });
  const findings = new Counter({
    name: "patchwarden_findings_total",
    help: "Findings of admission reviews, by code.",
    labelNames: ["code", "category", "severity"],
    registers,
  });
  const duration = new Histogram({
    name: "patchwarden_review_duration_seconds",
    help: "Time from the arrival of a review to its answer.",
    labelNames: ["webhook"],
    buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10],
    registers,
  });
  const refusals = new Counter({
    name: "patchwarden_refused_requests_total",
    help: "Requests refused without a review, by HTTP status.",
    labelNames: ["status"],
    registers,
  });
  return {
    reviewed({ webhook, kind, operation }, answer, seconds) {
      reviews.inc({ webhook, kind, operation, outcome: answer.outcome });
      duration.observe({ webhook }, seconds);
      for (const finding of answer.findings)
        findings.inc({ code: finding.code, category: finding.category, severity: finding.severity });
    },
    refused: (status) => refusals.inc({ status }),
  };
}

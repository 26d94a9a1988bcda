import { inRange } from "./version.js";

/*
 * The twin's API and settings fit every release, so that a sidecar can start from any image. This is what is left.
 */

/**
 * Whether route changes on one gateway may share a round. That relies on how the translator lays routes out, so it holds
 * only for the releases on which test/e2e/twin-answers.test.ts has shown a shared round to equal a round alone.
 */
export const canBatchRoutes = (version: string): boolean => inRange(version, { since: "v1.8", before: "v1.11" });

/** Whether Envoy Gateway writes the status of this kind, where the kind has one. A round waits for those writes. */
export const writesStatusOf = (kind: string, version: string | undefined): boolean =>
  kind !== "EnvoyProxy" || (version !== undefined && inRange(version, { since: "v1.9" }));

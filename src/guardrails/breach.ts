import type { Code } from "../findings/catalogue/index.js";
import type { Controller } from "../kube/controller.js";
import type { GatewayId } from "../kube/gateway-id.js";
import type { ObjectStore } from "../kube/store.js";
import type { Json, JsonObject } from "../lib/json.js";
import type { Applied } from "../patch/operation.js";
import type { Replay, Run, Step } from "../patch/replay.js";
import type { Address } from "../xds/address.js";
import type { Schema } from "../xds/schema.js";
import type { Difference } from "./difference.js";

/** The built-in rules, by the names that exceptions use. */
export const ruleCodes = {
  dormant: "PW601",
  code: "PW602",
  files: "PW603",
  secrets: "PW604",
  upstreams: "PW605",
  builtin: "PW606",
  ownership: "PW610",
  additions: "PW611",
  claims: "PW612",
  weakening: "PW613",
  settings: "PW614",
  selectors: "PW615",
  positions: "PW616",
  fields: "PW620",
  extensions: "PW621",
  priority: "PW622",
  operations: "PW623",
  templates: "PW624",
  require: "PW630",
  drains: "PW640",
} as const satisfies Record<string, Code>;

export type Rule = keyof typeof ruleCodes;

/** What a guardrail may know of the cluster. A World is one. */
export interface Cluster {
  readonly objects: ObjectStore;
  readonly controller: Controller;
  readonly schema: Schema;
}

/** One policy's run on one gateway. */
export interface Scene extends Cluster {
  readonly gateway: GatewayId;
  readonly replay: Replay;
  readonly run: Run;
  readonly bootstrap: JsonObject | undefined;
}

/**
 * One operation and what it did. Each is judged alone, since Envoy Gateway applies each alone: one that a later
 * operation undoes stays in force on the day that the later one fails.
 */
export interface Edit {
  readonly step: Step<Applied>;
  readonly differences: readonly Difference[];
}

/** Why an operation is not allowed. The words hold no value from the config, which a `copy` may have taken from anyone. */
export interface Objection {
  readonly rule: Rule;
  readonly cause: string;
  readonly fix: string;
}

export interface Breach extends Objection {
  /** Where it is and what is put there, by which it is known again in another run. */
  readonly address?: Address;
  readonly after?: Json;
}

export const breachesAmong = (
  differences: readonly Difference[],
  judge: (difference: Difference) => Objection | undefined,
): Breach[] =>
  differences.flatMap((difference) => {
    const objection = judge(difference);
    const { address, after, kind } = difference;
    return objection ? { ...objection, address, after: kind === "reordered" ? kind : after } : [];
  });

export const askOperator = "remove it, or ask the cluster's operator for an exception";

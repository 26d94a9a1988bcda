import { Redactor } from "../findings/redactor.js";
import type { Controller } from "../kube/controller.js";
import type { GatewayId } from "../kube/gateway-id.js";
import type { KubeObject } from "../kube/object.js";
import type { ObjectStore } from "../kube/store.js";
import { Budget, LimitExceeded } from "../lib/budget.js";
import { isObject, type JsonObject, type Path } from "../lib/json.js";
import { dialectOf, JsonPathError, locate } from "../patch/jsonpath/index.js";
import { applyPatch, type Outcome } from "../patch/operation.js";
import { policyOf, type Patch } from "../patch/policy.js";
import { limits } from "../patch/replay.js";
import { buildOf } from "../release/choose-build.js";
import type { Release } from "../release/release.js";
import { trafficListenerNames } from "../traffic/walk.js";
import type { Schema } from "../xds/schema.js";
import type { Snapshot } from "../xds/snapshot.js";

/** What a rewrite may know of the cluster. A World is one. */
export interface Cluster {
  readonly objects: ObjectStore;
  readonly controller: Controller;
  readonly release: Release;
  readonly schema: Schema;
  /** Used where no stored PatchTemplate has the name. */
  readonly shippedTemplates?: () => readonly KubeObject[];
}

/** Where operations are tried out: one gateway's config, as the next operation finds it. */
export interface Bench {
  readonly cluster: Cluster;
  readonly gateway: GatewayId;
  /** That of the policy. */
  readonly namespace: string;
  readonly config: Snapshot;
  readonly budget: Budget;
  /** A mutator's warnings reach the author even when the policy is then denied. */
  readonly redactor: Redactor;
}

export function benchFor(object: KubeObject, config: Snapshot, cluster: Cluster): Bench {
  const submitted = policyOf(object);
  const { gateway, namespace } = submitted;
  const { schema, release } = cluster;
  const budget = new Budget(limits.stepsPerPolicy);
  const still = { base: config, runs: [], config };
  const unchanged = { before: still, after: still, changes: [], unlisted: [], bootstrap: undefined };
  const redactor = new Redactor({
    ...unchanged,
    gateway,
    namespace,
    submitted,
    schema,
    build: buildOf(release),
    budget,
  });
  return { cluster, gateway, namespace, config, budget, redactor };
}

/** An operation in another form, and a clause that says why. */
export interface Rewrite {
  readonly patch: Patch;
  readonly reason: string;
}

export const targetOf = ({ type, name }: Patch, { config }: Bench): JsonObject | undefined =>
  type && config.first(type, name);

/** The listeners that carry traffic, as a patch finds them. */
export const trafficListeners = ({ config }: Bench): JsonObject[] =>
  trafficListenerNames(config)
    .map((name) => config.first("Listener", name))
    .filter(isObject);

/** Throws LimitExceeded: past a limit, nothing is known of what later operations find. */
export function attempt(patch: Patch, bench: Bench): Outcome {
  const outcome = applyPatch(patch, targetOf(patch, bench), bench.cluster.schema, bench.budget);
  if (outcome.kind === "limit") throw new LimitExceeded(outcome.reason);
  return outcome;
}

/** The bench as the operation leaves it. */
export function advance(bench: Bench, patch: Patch): Bench {
  const outcome = attempt(patch, bench);
  if (outcome.kind !== "applied") return bench;
  const { type, before, after } = outcome;
  return { ...bench, config: before ? bench.config.replace(type, patch.name, after) : bench.config.add(type, after) };
}

/** The nodes that `path` starts from: the matches of `jsonPath`, or else the resource. */
export function startsOf(patch: Patch, bench: Bench): Path[] {
  const target = targetOf(patch, bench);
  if (!target) return [];
  try {
    return patch.jsonPath === undefined
      ? [[]]
      : locate(patch.jsonPath, target, dialectOf(bench.cluster.schema), bench.budget);
  } catch (error) {
    if (error instanceof JsonPathError) return [];
    throw error;
  }
}

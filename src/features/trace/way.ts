import type { ObjectStore } from "../../kube/store.js";
import { stringAt, type JsonObject } from "../../lib/json.js";
import { placeOf } from "../../patch/policy.js";
import type { Replay } from "../../patch/replay.js";
import type { Outcome, Passage } from "../../traffic/request/follow.js";
import { ownerOfProtection } from "../../traffic/table/attached.js";
import { backendsOf, type Backend } from "../../traffic/table/backends.js";
import { ownerText } from "../../traffic/table/owners.js";
import { matchText } from "../../traffic/table/text.js";
import type { Gap, ProtectionKind } from "../../traffic/table/types.js";
import { staticNames } from "../../xds/bootstrap.js";
import type { Owner } from "../../xds/resource.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { patchBehindFilter, patchBehindRoute, patchesOn } from "./patches.js";

/** A request's way through one config, as `trace -o json` prints it. docs/trace.md explains each member. */
export interface Way {
  readonly listener: string | null;
  readonly filterChain: string | null;
  readonly path: string | null;
  readonly virtualHost: string | null;
  readonly route: string | null;
  readonly match: string | null;
  readonly owner: string | null;
  readonly ownerKind: string | null;
  readonly filters: readonly string[];
  readonly protections: readonly ProtectionKind[];
  readonly protectionDetails: readonly {
    readonly kind: ProtectionKind;
    readonly gaps: readonly Gap[];
    readonly filter: string | null;
    readonly owner: string | null;
  }[];
  readonly patches: readonly { readonly policy: string; readonly place: string; readonly resource: string }[];
  readonly outcome: Outcome["kind"];
  readonly clusters: readonly string[];
  readonly backends: readonly Backend[];
  readonly upstreamPath: string | null;
  readonly upstreamHost: string | null;
  readonly status: number | null;
  readonly location: string | null;
  readonly reason: string | null;
  readonly undecided: readonly string[];
}

/** What a passage was through. */
export interface Setting {
  readonly config: Snapshot;
  readonly objects: ObjectStore;
  /** Absent for what a proxy holds, of which no trace of patches exists. */
  readonly replay?: Replay;
  readonly bootstrap?: JsonObject;
}

const notFoundStatuses: Readonly<Record<string, number>> = { NOT_FOUND: 404, INTERNAL_SERVER_ERROR: 500 };

/** A route may name a cluster that does not exist. Only a config that lists some clusters shows that. */
function withMissingClusters({ outcome, route, entry }: Passage, { config, bootstrap }: Setting): Outcome {
  if (outcome.kind !== "forward" || config.names("Cluster").length === 0) return outcome;
  const exists = (name: string): boolean =>
    !!config.get("Cluster", name) || staticNames(bootstrap, "Cluster").includes(name);
  if (outcome.targets.some(({ cluster }) => exists(cluster))) return outcome;
  const reason = `cluster ${outcome.targets.map(({ cluster }) => cluster).join(", ")} does not exist`;
  const status = notFoundStatuses[stringAt(route?.node.route, "cluster_not_found_response_code") ?? ""] ?? 503;
  return entry?.manager ? { kind: "answer", status, reason } : { kind: "closed", reason };
}

export function wayOf(passage: Passage, setting: Setting): Way {
  const { route, protections } = passage;
  const steps = setting.replay ? patchesOn(passage, setting.replay) : [];
  const owner = route?.owner ?? patchBehindRoute(steps, passage);
  const targets = passage.outcome.kind === "forward" ? passage.outcome.targets : [];
  const outcome = withMissingClusters(passage, setting);
  const forward = outcome.kind === "forward" ? outcome : undefined;
  const textOf = (object: Owner | undefined): string | null => (object ? ownerText(object) : null);
  return {
    listener: passage.listener ?? null,
    filterChain: passage.entry?.chain?.node.name ?? null,
    path: passage.path ?? null,
    virtualHost: stringAt(passage.scope?.host, "name") ?? null,
    route: route?.name ?? null,
    match: route?.node.match ? matchText(route.match) : null,
    owner: owner ? `${owner.namespace}/${owner.name}` : null,
    ownerKind: owner?.kind ?? null,
    filters: passage.filters.map(({ name }) => name),
    protections: [...new Set(protections.map(({ kind }) => kind))],
    protectionDetails: protections.map((protection) => {
      const { kind, gaps, filter } = protection;
      const patch = filter && patchBehindFilter(steps, passage, filter.name);
      const object = patch ?? (route && ownerOfProtection(protection, route, setting.objects));
      return { kind, gaps, filter: filter?.name ?? null, owner: textOf(object) };
    }),
    patches: steps.map(({ policy, patch, outcome: { type, name } }) => ({
      policy: policy.id,
      place: placeOf(patch),
      resource: `${type} ${name}`,
    })),
    outcome: outcome.kind,
    clusters: targets.map(({ cluster }) => cluster),
    backends: forward ? backendsOf(targets, setting.config) : [],
    upstreamPath: forward?.path ?? null,
    upstreamHost: forward?.host ?? null,
    status: outcome.kind === "answer" ? outcome.status : null,
    location: (outcome.kind === "answer" ? outcome.location : undefined) ?? null,
    reason: "reason" in outcome ? outcome.reason : null,
    undecided: passage.undecided,
  };
}

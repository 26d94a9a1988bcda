import { gatewayId, mergedClassId, type GatewayId } from "../kube/gateway-id.js";
import { creationTimes, nameOf, type KubeObject } from "../kube/object.js";
import type { SpecOf } from "../kube/types.js";
import { listAt, numberAt, objectAt, stringAt, type Json } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import { resourceTypes, resourceTypeUrl, type ResourceType } from "../xds/resource.js";
import { withDraftsRead } from "./drafted.js";

export const policyKind = "EnvoyPatchPolicy";

/** One entry of `spec.jsonPatches`: as written, unless it is part of a draft. */
export interface Patch {
  readonly index: number;
  /** Absent when `typeUrl` is none of the five. */
  readonly type?: ResourceType;
  readonly typeUrl: string;
  readonly name: string;
  readonly op: string;
  readonly path?: string;
  readonly jsonPath?: string;
  readonly from?: string;
  readonly value?: Json;
  /** Its part in a draft of a route table (drafted.ts). An edit is validated only by the commit. */
  readonly draft?: "open" | "edit" | "commit" | "frame";
}

export interface Policy {
  /** `namespace/name`. */
  readonly id: string;
  readonly namespace: string;
  readonly object: KubeObject;
  readonly priority: number;
  /** Milliseconds since the epoch. */
  readonly created: number;
  readonly target: { readonly group: string; readonly kind: string; readonly name: string };
  /** The gateway that the target names. */
  readonly gateway: GatewayId;
  readonly patches: readonly Patch[];
}

const typesByUrl = new Map(resourceTypes.map((type) => [resourceTypeUrl(type), type]));

type Spec = SpecOf<typeof policyKind>;
type Entry = NonNullable<Spec["jsonPatches"]>[number];

/* The mutator sees a policy before the API server has validated it, so each value's type is checked here as well. */

function patchOf(json: Json, index: number): Patch {
  const entry: Entry = objectAt(json) ?? {};
  const { operation } = entry;
  const typeUrl = stringAt(entry.type) ?? "";
  return {
    index,
    type: typesByUrl.get(typeUrl),
    typeUrl,
    name: stringAt(entry.name) ?? "",
    op: stringAt(operation?.op) ?? "",
    path: stringAt(operation?.path),
    jsonPath: stringAt(operation?.jsonPath),
    from: stringAt(operation?.from),
    // Envoy Gateway decodes a null value to a nil pointer.
    value: operation?.value ?? undefined,
  };
}

const undated = Date.parse(creationTimes.undated);
const proposed = Date.parse(creationTimes.proposed);

/** One object always gives the same Policy, which replays are cached on. */
export const policyOf = memoised((object: KubeObject): Policy => {
  const namespace = object.metadata.namespace ?? "default";
  const spec: Spec = objectAt(object, "spec") ?? {};
  const group = stringAt(spec.targetRef?.group) ?? "";
  const kind = stringAt(spec.targetRef?.kind) ?? "";
  const name = stringAt(spec.targetRef?.name) ?? "";
  const created = object.metadata.creationTimestamp ? Date.parse(object.metadata.creationTimestamp) : NaN;
  return {
    id: nameOf(object),
    namespace,
    object,
    priority: numberAt(spec.priority) ?? 0,
    created: Number.isNaN(created) ? undated : created,
    target: { group, kind, name },
    gateway: kind === "GatewayClass" ? mergedClassId(name) : gatewayId(namespace, name),
    patches: withDraftsRead(listAt(spec.jsonPatches).map(patchOf)),
  };
});

/** A policy that is being written, with the age that it will have once stored. A mutator is not told that age. */
export function proposedPolicy(object: KubeObject, stored: KubeObject | undefined): Policy {
  const policy = policyOf(object);
  if (object.metadata.creationTimestamp) return policy;
  const created = stored ? policyOf(stored).created : proposed;
  return created === policy.created ? policy : { ...policy, created };
}

const compareText = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);

/** The order in which Envoy Gateway applies policies (internal/gatewayapi/resource/resource.go). */
export const inApplyOrder = (a: Policy, b: Policy): number =>
  a.priority - b.priority ||
  a.created - b.created ||
  compareText(a.namespace, b.namespace) ||
  compareText(a.object.metadata.name, b.object.metadata.name);

/** Envoy Gateway reads an `add` with neither a path nor a JSONPath as "create this resource", and ignores `name`. */
export const createsResource = ({ op, path, jsonPath }: Patch): boolean => op === "add" && !path && !jsonPath;

/** The place of an entry, or of a part of it, in the author's manifest. */
export const placeOf = (patch: Patch, ...part: string[]): string =>
  [`spec.jsonPatches[${patch.index}]`, ...part].join(".");

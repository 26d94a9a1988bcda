import { createHash } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { createGzip, gunzip } from "node:zlib";
import type { GatewayId } from "../../kube/gateway-id.js";
import { isKubeObject, type KubeObject } from "../../kube/object.js";
import { pauser } from "../../lib/deadline.js";
import {
  child,
  isObject,
  numberAt,
  objectAt,
  objectsAt,
  stringAt,
  type Json,
  type JsonObject,
} from "../../lib/json.js";
import { resourceTypes, type ResourceType } from "../../xds/resource.js";
import { Snapshot } from "../../xds/snapshot.js";
import type { Inputs } from "./inputs.js";
import { piecesOf } from "./routes.js";

/** The layout of a record (docs/history.md). Raise it when an older release could misread what is written. */
export const recordFormat = 1;

export interface RecordedPolicy {
  /** As it would be applied: without status, and without the metadata that the API server sets. */
  readonly manifest: KubeObject;
  /** Set when secret values were taken out of the manifest: the stored version that has them. */
  readonly withheld?: { readonly uid: string; readonly generation: number };
}

/** One gateway at a moment when every proxy had accepted its config. It holds no secret values. */
export interface State {
  readonly gateway: GatewayId;
  /** In apply order. */
  readonly policies: readonly RecordedPolicy[];
  /** The other objects that its config came from. Absent from the records of release 0.1.0. */
  readonly inputs?: Inputs;
  /** Before any patch. Absent when it was recorded without a twin. */
  readonly base?: Snapshot;
  /** As a proxy ran it. */
  readonly config: Snapshot;
  /** How many proxies had accepted it. */
  readonly proxies: number;
}

/** What can be listed without reading a record's body. Every format has these members. */
export interface Head {
  readonly format: number;
  readonly gateway: GatewayId;
  readonly recordedAt: string;
  readonly policies: number;
  readonly proxies: number;
  /** Equal for two records of the same policies on the same base. */
  readonly fingerprint: string;
  /** Equal for two records of the same policies. */
  readonly policiesFingerprint: string;
}

/** Bounds the memory that a forged or damaged record can take. */
const maxBodyBytes = 500 * 2 ** 20;

export function parseHead(text: string): Head | undefined {
  try {
    const head = JSON.parse(text) as Json;
    const complete =
      ["format", "policies", "proxies"].every((key) => numberAt(head, key) !== undefined) &&
      ["gateway", "recordedAt", "fingerprint", "policiesFingerprint"].every((key) => stringAt(head, key) !== undefined);
    return complete ? (head as unknown as Head) : undefined;
  } catch {
    return undefined;
  }
}

const sortedMembers = (_key: string, value: Json): Json =>
  isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

export const policiesFingerprintOf = ({ policies }: State): string =>
  createHash("sha256").update(JSON.stringify(policies, sortedMembers)).digest("hex");

/** Endpoints and secrets are left out: they come and go without anyone changing the gateway. */
export async function fingerprintOf(state: State): Promise<string> {
  const { config, base = config } = state;
  const pause = pauser();
  const hash = createHash("sha256").update(policiesFingerprintOf(state));
  for (const type of ["Listener", "RouteConfiguration", "Cluster"] as const) {
    for (const name of base.names(type).sort()) {
      const resource = base.get(type, name) ?? {};
      for (const piece of type === "RouteConfiguration" ? piecesOf(resource) : [resource]) {
        hash.update(JSON.stringify(piece, sortedMembers));
        await pause();
      }
    }
  }
  return hash.digest("hex");
}

/** A line of JSON for the policies and one for each resource, so that neither end handles the whole text in one go. */
async function* linesOf(state: State): AsyncGenerator<string> {
  const pause = pauser();
  let batch = `${JSON.stringify({ policies: state.policies, inputs: state.inputs, hasBase: state.base !== undefined })}\n`;
  for (const part of ["base", "config"] as const) {
    for (const type of resourceTypes) {
      for (const resource of state[part]?.all(type) ?? []) {
        batch += `${JSON.stringify({ part, type, resource })}\n`;
        if (batch.length < 2 ** 16) continue;
        yield batch;
        batch = "";
        await pause();
      }
    }
  }
  yield batch;
}

export const encode = (state: State): Promise<Buffer> => pipeline(linesOf(state), createGzip(), buffer);

export async function decode(head: Head, body: Buffer): Promise<State> {
  const pause = pauser();
  const text = (await promisify(gunzip)(body, { maxOutputLength: maxBodyBytes })).toString();
  const [first = "", ...lines] = text.trimEnd().split("\n");
  const parts = { base: emptyResources(), config: emptyResources() };
  for (const line of lines) {
    const entry = JSON.parse(line) as Json;
    const [type, resource] = [
      resourceTypes.find((type) => type === stringAt(entry, "type")),
      objectAt(entry, "resource"),
    ];
    if (!type || !resource) throw new Error("a line holds no resource");
    parts[stringAt(entry, "part") === "base" ? "base" : "config"][type].push(resource);
    await pause();
  }
  const summary = JSON.parse(first) as Json;
  const policies = objectsAt(summary, "policies").map(recordedPolicy);
  const base = child(summary, "hasBase") === true ? Snapshot.of(parts.base) : undefined;
  const inputs = objectAt(summary, "inputs");
  return { gateway: head.gateway, proxies: head.proxies, policies, inputs, base, config: Snapshot.of(parts.config) };
}

const emptyResources = (): Record<ResourceType, JsonObject[]> => ({
  Listener: [],
  RouteConfiguration: [],
  Cluster: [],
  ClusterLoadAssignment: [],
  Secret: [],
});

function recordedPolicy(entry: JsonObject): RecordedPolicy {
  const [manifest, withheld] = [objectAt(entry, "manifest"), objectAt(entry, "withheld")];
  if (!manifest || !isKubeObject(manifest)) throw new Error("a policy has no manifest");
  if (!withheld) return { manifest };
  return {
    manifest,
    withheld: { uid: stringAt(withheld, "uid") ?? "", generation: numberAt(withheld, "generation") ?? 0 },
  };
}

import { createHash } from "node:crypto";
import { targetOfGateway, type GatewayId } from "../../kube/gateway-id.js";
import { apiGroup, type KubeObject } from "../../kube/object.js";
import type { ObjectStore } from "../../kube/store.js";
import { equal, toPointer, type JsonList, type JsonObject } from "../../lib/json.js";
import { quote } from "../../patch/jsonpath/index.js";
import { policyKind, type Patch } from "../../patch/policy.js";
import type { ObjectName } from "../../xds/names.js";
import { resourceTypeUrl } from "../../xds/resource.js";
import type { Site } from "../rules/builtin.js";
import { guardrailsIn } from "../guardrail.js";
import { namesGateway, selectsNamespace } from "../select.js";
import { concerns, managersIn, type Part, type Requirement } from "./requirement.js";
import type { Want } from "./wants.js";

const chainNamed = (name: string): string => `filter_chains[?(@.name==${quote(name)})]`;

/** A scalar of a connection manager is set in every chain, and so also in those that come later. No chain is chosen by position. */
export function entriesFor({ type, scope }: Requirement, { name, chain, gaps }: Part): JsonObject[] {
  return gaps.map(({ path, value, chain: inChain }) => {
    const isScalar = typeof value !== "object" && path.every((key) => typeof key === "string" && key !== "-");
    const chains =
      chain === undefined ? "default_filter_chain" : isScalar || !chain ? "filter_chains[*]" : chainNamed(chain);
    const place: JsonObject =
      scope === "connectionManager"
        ? { jsonPath: managersIn(chains), path: toPointer(path) }
        : inChain
          ? { jsonPath: `$.${chainNamed(inChain)}`, path: toPointer(path.slice(2)) }
          : { path: toPointer(path) };
    return { type: resourceTypeUrl(type), name, operation: { op: "add", ...place, value } };
  });
}

/** The nearest to 0 that the guardrails allow. */
const priorityIn = (namespace: string, gateway: GatewayId, objects: ObjectStore): number =>
  guardrailsIn(objects)
    .filter((guardrail) => selectsNamespace(guardrail, namespace, objects) && namesGateway(guardrail, gateway, objects))
    .reduce(
      (value, { spec: { priority } }) => Math.min(Math.max(value, priority?.min ?? value), priority?.max ?? Infinity),
      0,
    );

/** A policy that fills the gaps. Its name follows from its content, so it never replaces an earlier one. */
export function manifestFor(
  requirement: Requirement,
  parts: readonly Part[],
  gateway: GatewayId,
  author: string,
  objects: ObjectStore,
): JsonObject {
  const entries = parts.flatMap((part) => entriesFor(requirement, part));
  const distinct = new Map(entries.map((entry) => [JSON.stringify(entry), entry]));
  const digest = createHash("sha256")
    .update([...distinct.keys()].join())
    .digest("hex");
  const { namespace = author } = targetOfGateway(gateway);
  const name = `${requirement.name.toLowerCase()}-${digest.slice(0, 6)}`;
  return policyWith([...distinct.values()], { name, namespace }, gateway, objects);
}

/** It may be stored before its targets exist. */
export function policyWith(
  jsonPatches: JsonList,
  { name, namespace }: ObjectName,
  gateway: GatewayId,
  objects: ObjectStore,
): KubeObject {
  const target = targetOfGateway(gateway);
  const priority = priorityIn(namespace, gateway, objects);
  return {
    apiVersion: "gateway.envoyproxy.io/v1alpha1",
    kind: policyKind,
    metadata: { name, namespace, annotations: { [`${apiGroup}/await-target`]: "true" } },
    spec: {
      type: "JSONPatch",
      ...(priority !== 0 && { priority }),
      targetRef: { group: "gateway.networking.k8s.io", kind: target.kind, name: target.name },
      jsonPatches,
    },
  };
}

const managerPointer = /^\/(default_filter_chain|filter_chains\/\d+)\/filters\/\d+\/typed_config(?=\/)/;
const chainPath = /^\$\.filter_chains\[(\*|\?\(@\.name=='[\w./-]+'\))\]$/;
const managerPaths = ["default_filter_chain", "filter_chains[*]"].map(managersIn);

function pointerInScope({ path = "", jsonPath }: Patch, { scope }: Requirement): string | undefined {
  if (scope === "listener" && jsonPath !== undefined && chainPath.test(jsonPath)) return `/filter_chains/0${path}`;
  if (scope !== "connectionManager") return jsonPath === undefined ? path : undefined;
  if (jsonPath !== undefined)
    return managerPaths.includes(jsonPath.replaceAll(" ", "")) ? `/${path.replace(/^\//, "")}` : undefined;
  return managerPointer.test(path) ? path.replace(managerPointer, "") : undefined;
}

/**
 * Whether an operation can only ever set one required scalar. Such a one must be stored before its listener exists, and
 * the value is the operator's, so no other rule stands in its way. There is no effect to judge yet, so this reads the text.
 */
export function setsOnlyRequired(patch: Patch, requirement: Requirement, site: Site): boolean {
  const { op, type, name, value } = patch;
  const pointer = pointerInScope(patch, requirement);
  if (!pointer?.startsWith("/") || (op !== "add" && op !== "replace") || typeof value === "object") return false;
  if (type !== requirement.type || !concerns(requirement, name, site)) return false;
  const tokens = pointer.split("/").slice(1);
  const want = tokens.reduce<Want | undefined>(
    (outer, token, depth) =>
      outer?.members?.get(token) ?? (depth < tokens.length - 1 ? outer?.items?.[Number(token)] : undefined),
    requirement.want,
  );
  return want !== undefined && value !== undefined && (equal(want.written, value) || equal(want.normal, value));
}

import { snapshotFormat, snapshotKey } from "../../adapters/files/dumps.js";
import { briefly } from "../../envoy/rejections.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { knownKinds } from "../../kube/kinds.js";
import type { KubeObject } from "../../kube/object.js";
import type { ObjectStore } from "../../kube/store.js";
import { objectAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { mapObjects } from "../../lib/map-objects.js";
import { policyKind } from "../../patch/policy.js";
import type { Run } from "../../patch/replay.js";
import type { Base } from "../../review/ports.js";
import { dumpSections } from "../../xds/dump.js";
import type { Proxy } from "../../xds/proxy.js";
import { renderDump } from "../../xds/render.js";
import { resourceTypes, resourceTypeUrl, typeUrl } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import { safeConfig, safePolicy, safeResource, withoutCredentials } from "./secrets.js";

/* The parts of a snapshot (docs/export.md), each in a form that a source flag reads, and without secret values. */

const bootstrapSection = (bootstrap: JsonObject | undefined): JsonObject[] =>
  bootstrap
    ? [{ "@type": typeUrl("envoy.admin.v3.BootstrapConfigDump"), bootstrap: withoutCredentials(bootstrap) }]
    : [];

/** A twin makes its endpoints up, and a file would pass them off as real. */
export async function baseDump(
  gateway: GatewayId,
  base: Base,
  proxies: readonly Proxy[],
  schema: Schema,
): Promise<JsonObject> {
  const leftOut = base.origin === "file" ? undefined : dumpSections.ClusterLoadAssignment.section;
  const sections = objectsAt(renderDump(await safeConfig(base.config, schema), base.unlisted), "configs");
  const kept = sections.filter((section) => !leftOut || !stringAt(section, "@type")?.endsWith(leftOut));
  const bootstrap = proxies.map(({ dump }) => dump.bootstrap).find(Boolean) ?? base.bootstrap;
  return { [snapshotKey]: { format: snapshotFormat, gateway }, configs: [...bootstrapSection(bootstrap), ...kept] };
}

/** Every state of each listener, and Envoy's reason for refusing one without the config that it quotes. */
function listenerEntries({ dump }: Proxy, schema: Schema): JsonObject[] {
  const refusals = new Map(
    dump.rejections.filter(({ type }) => type === "Listener").map(({ name, details }) => [name, details]),
  );
  return [...new Set([...dump.listeners.keys(), ...refusals.keys()])].map((name) => {
    const states = (["active", "warming", "draining"] as const).flatMap((state): [string, JsonObject][] => {
      const copy = dump.listeners.get(name)?.[state];
      const listener = copy && { "@type": resourceTypeUrl("Listener"), ...safeResource(copy, schema, "Listener") };
      return listener ? [[`${state}_state`, { listener }]] : [];
    });
    const details = refusals.get(name);
    if (details !== undefined) states.push(["error_state", { details: briefly(details) }]);
    return { name, ...Object.fromEntries(states) };
  });
}

export async function proxyDump(gateway: GatewayId, proxy: Proxy, schema: Schema): Promise<JsonObject> {
  const { config, listed, bootstrap } = proxy.dump;
  const unlisted = resourceTypes.filter((type) => !listed.has(type));
  const sections = objectsAt(renderDump(await safeConfig(config, schema), unlisted), "configs").map((section) =>
    "dynamic_listeners" in section ? { ...section, dynamic_listeners: listenerEntries(proxy, schema) } : section,
  );
  return {
    [snapshotKey]: { format: snapshotFormat, gateway, proxy: proxy.name },
    configs: [...bootstrapSection(bootstrap), ...sections],
  };
}

/** Most of a cluster's ConfigMaps have nothing to do with its gateways, and some hold what should be in a Secret. */
function namedConfigMaps(objects: readonly KubeObject[]): Set<string> {
  const names = new Set<string>();
  for (const object of objects) {
    mapObjects(objectAt(object, "spec") ?? {}, (node) => {
      if (node.kind === "ConfigMap")
        names.add(`${stringAt(node, "namespace") ?? object.metadata.namespace}/${stringAt(node, "name")}`);
      return node;
    });
  }
  return names;
}

/** A policy's conditions say whether it was programmed. Their messages can quote its values. */
function portable({ status: _status, ...object }: KubeObject, status?: JsonObject): JsonObject {
  const conditions = status && mapObjects(status, ({ message: _message, ...node }) => node);
  return withoutCredentials(conditions ? { ...object, status: conditions } : object);
}

/** `runs` are the replays of the policies that have one. */
export function resourceList(store: ObjectStore, runs: readonly Run[], schema: Schema): JsonObject {
  const objects = knownKinds.flatMap(({ kind }) => store.list(kind));
  const configMaps = namedConfigMaps(objects);
  const steps = new Map(runs.map((run) => [run.policy.object, run.steps]));
  const items = objects
    .filter(({ kind, metadata }) => kind !== "ConfigMap" || configMaps.has(`${metadata.namespace}/${metadata.name}`))
    .map((object) =>
      object.kind === policyKind
        ? portable(safePolicy(object, steps.get(object) ?? [], schema), objectAt(object, "status"))
        : portable(object),
    );
  return { apiVersion: "v1", kind: "List", [snapshotKey]: { format: snapshotFormat }, items };
}

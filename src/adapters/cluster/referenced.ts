import type { GatewayId } from "../../kube/gateway-id.js";
import { qualifiedName, type KubeObject } from "../../kube/object.js";
import { referencesOf } from "../../kube/references.js";
import { within } from "../../lib/deadline.js";
import type { BaseSource, WhatIf } from "../../review/ports.js";
import type { Cluster } from "./index.js";

const isName = (text: string): boolean => /^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/.test(text);

/** A reference can be any text, which the API server would refuse as a selector. No ConfigMap has such a name. */
export const configMapsOf = (object: KubeObject | undefined): string[] =>
  (object?.spec ? referencesOf(object) : [])
    .filter(({ kind, namespace, name }) => kind === "ConfigMap" && isName(namespace) && isName(name))
    .map(({ namespace, name }) => qualifiedName(namespace, name));

const unread = { kind: "unknown", reason: "a ConfigMap that it refers to could not be read" } as const;

/** Has the ConfigMaps that a change refers to in the cache before the change is translated. */
export const withConfigMaps = (bases: BaseSource, cluster: Pick<Cluster, "loadConfigMaps">): BaseSource => ({
  current: (gateway, signal) => bases.current(gateway, signal),
  async whatIf(changes, gateways, signal) {
    const loading = cluster.loadConfigMaps(changes.flatMap(({ after }) => configMapsOf(after)));
    if (!loading || (await within(loading, signal))) return bases.whatIf(changes, gateways, signal);
    return new Map<GatewayId, WhatIf>(gateways.map((gateway) => [gateway, { before: unread, after: unread }]));
  },
});

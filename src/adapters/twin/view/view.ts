import { createHash } from "node:crypto";
import type { Controller } from "../../../kube/controller.js";
import type { GatewayId } from "../../../kube/gateway-id.js";
import { classOf, isMerged, servedAs } from "../../../kube/gateways.js";
import { attachedPolicyKinds, routeKinds } from "../../../kube/kinds.js";
import { keyOf, nameOf, objectKey, type KubeObject } from "../../../kube/object.js";
import { attachmentsOf, isService, referencesOf, selectorKeys, type Reference } from "../../../kube/references.js";
import { selects } from "../../../kube/selector.js";
import type { ObjectStore } from "../../../kube/store.js";
import type { GatewayClass } from "../../../kube/types.js";
import { equal, objectAt, stringsAt } from "../../../lib/json.js";
import { extensionKinds, madeUp, type Objects } from "../kinds.js";
import { hasEndpoints, holdsHostNames, standInSlice } from "./endpoints.js";
import { mergeUses, standInSecret, type SecretUse } from "./secrets.js";
import { shown } from "./shown.js";

/** All that the twin is shown to translate one gateway, and nothing else. */
export interface View {
  readonly gateway: GatewayId;
  readonly className: string;
  readonly merged: boolean;
  readonly objects: Objects;
  /** The keys that were looked for, found or not. A change that touches none of them leaves the view as it is. */
  readonly consulted: ReadonlySet<string>;
}

export const sameView = (a: View, b: View): boolean =>
  a === b ||
  (a.objects.size === b.objects.size && [...a.objects].every(([id, object]) => equal(object, b.objects.get(id))));

/** Undefined where Envoy Gateway serves no such gateway. Throws InvalidObject. */
export function viewOf(gateway: GatewayId, store: ObjectStore, controller: Controller): View | undefined {
  const builder = new ViewBuilder(store, controller);
  const gateways = store
    .list("Gateway")
    .filter((one) => nameOf(one) === gateway || classOf(one, store)?.metadata.name === gateway)
    .filter((one) => builder.isWatched(one) && servedAs(one, store, controller) === gateway);
  const gatewayClass = gateways[0] && classOf(gateways[0], store);
  return gatewayClass && builder.build(gateway, gatewayClass, gateways);
}

/** The Secrets that `envoy-gateway certgen` makes, which OIDC, Wasm and global rate limits need. */
export const controllerSecrets = ({ namespace }: Controller): KubeObject[] =>
  ["envoy", "envoy-oidc-hmac"].map((name) => standInSecret({ namespace, name }));

const referencedKinds = ["Service", "ServiceImport", "Backend", "ConfigMap", "HTTPRouteFilter", "EnvoyProxy"];

class ViewBuilder {
  readonly #objects = new Map<string, KubeObject>();
  readonly #consulted = new Set<string>();
  readonly #secrets = new Map<string, SecretUse>();
  readonly #extensionKinds: readonly string[];

  constructor(
    private readonly store: ObjectStore,
    private readonly controller: Controller,
  ) {
    this.#extensionKinds = extensionKinds(controller).map(({ kind }) => kind);
  }

  build(gateway: GatewayId, gatewayClass: GatewayClass, gateways: readonly KubeObject[]): View {
    for (const object of [gatewayClass, ...gateways]) this.#add(object);
    // Each kind attaches only to those before it.
    const attaching = ["ListenerSet", ...routeKinds, ...attachedPolicyKinds, ...this.#extensionKinds];
    for (const kind of [...attaching, "BackendTLSPolicy", "ReferenceGrant"])
      for (const object of this.#attached(kind)) this.#add(object);
    this.#addEndpoints();
    for (const service of this.#attached("Service")) this.#addProxyService(service, gateway);
    for (const [id, use] of this.#secrets) this.#objects.set(id, standInSecret(use));
    for (const secret of controllerSecrets(this.controller)) this.#objects.set(keyOf(secret), secret);
    const merged = isMerged(gatewayClass, this.store, this.controller);
    return {
      gateway,
      className: gatewayClass.metadata.name,
      merged,
      objects: this.#objects,
      consulted: this.#consulted,
    };
  }

  /** The twin watches every namespace, so the controller's `watch` setting is applied here. */
  isWatched({ kind, metadata: { namespace } }: KubeObject): boolean {
    const watch = objectAt(this.controller.config, "provider", "kubernetes", "watch");
    if (!watch || !namespace) return true;
    if (namespace === this.controller.namespace && (kind === "Service" || kind === "ConfigMap")) return true;
    if (watch.type === "Namespaces") return stringsAt(watch, "namespaces").includes(namespace);
    this.#consulted.add(objectKey("Namespace", undefined, namespace));
    return selects(watch.namespaceSelector, shown(this.#namespace(namespace)).metadata.labels);
  }

  #attached(kind: string): KubeObject[] {
    return this.store.list(kind).filter((object) => attachmentsOf(object).some((id) => this.#consulted.has(id)));
  }

  #namespace(name: string): KubeObject {
    return this.store.get("Namespace", undefined, name) ?? madeUp("Namespace", { name });
  }

  #add(stored: KubeObject): void {
    const id = keyOf(stored);
    if (this.#objects.has(id) || !this.isWatched(stored)) return;
    const object = shown(stored);
    this.#objects.set(id, object);
    this.#consulted.add(id);
    const { namespace } = object.metadata;
    for (const selector of selectorKeys(object.kind, namespace)) this.#consulted.add(selector);
    if (namespace) this.#addNamespace(namespace);
    for (const reference of referencesOf(object)) this.#follow(reference);
  }

  #addNamespace(name: string): void {
    if (!this.#objects.has(objectKey("Namespace", undefined, name))) this.#add(this.#namespace(name));
  }

  #follow({ kind, namespace, name, field, dataKey }: Reference): void {
    const id = objectKey(kind, namespace, name);
    if (kind === "Secret") {
      const use = { namespace, name, onlyApiKeys: field === "credentialRefs", keys: dataKey ? [dataKey] : [] };
      this.#secrets.set(id, mergeUses(this.#secrets.get(id), use));
      this.#addNamespace(namespace);
    } else if (kind === "ClusterTrustBundle") {
      this.#find(kind, undefined, name);
    } else if (referencedKinds.includes(kind)) {
      this.#find(kind, namespace, name);
    } else if (this.#extensionKinds.includes(kind)) {
      // Only the extension server reads these. Envoy Gateway itself asks no more than that they exist.
      if (!this.#find(kind, namespace, name)) this.#add(madeUp(kind, { namespace, name }));
    }
  }

  #find(kind: string, namespace: string | undefined, name: string): boolean {
    this.#consulted.add(objectKey(kind, namespace, name));
    const object = this.store.get(kind, namespace, name);
    if (object) this.#add(object);
    return object !== undefined;
  }

  #addEndpoints(): void {
    const named = this.store.list("EndpointSlice").filter(holdsHostNames);
    for (const service of [...this.#objects.values()].filter(isService)) {
      const own = named.filter((slice) => attachmentsOf(slice).includes(keyOf(service)));
      for (const slice of own.length > 0 ? own.map(shown) : [standInSlice(service)])
        this.#objects.set(keyOf(slice), slice);
    }
  }

  /** With the topology injector on, a cluster of the proxies themselves exists while their Service has endpoints. */
  #addProxyService(stored: KubeObject, gateway: GatewayId): void {
    const id = keyOf(stored);
    this.#consulted.add(id);
    if (!this.store.list("EndpointSlice").some((slice) => attachmentsOf(slice).includes(id) && hasEndpoints(slice)))
      return;
    const service = this.controller.gatewayNamespaceMode ? this.#rehomed(shown(stored), gateway) : shown(stored);
    for (const object of [service, standInSlice(service)]) this.#objects.set(keyOf(object), object);
  }

  /** The twin never runs in Gateway namespace mode (settings.ts), so it looks where the default mode has the Service. */
  #rehomed(service: KubeObject, gateway: GatewayId): KubeObject {
    // ExpectedResourceHashedName in Envoy Gateway.
    const stem = gateway.replace("/", "-").slice(0, 48).replace(/-$/, "");
    const usual = `envoy-${stem}-${createHash("sha256").update(gateway).digest("hex").slice(0, 8)}`;
    const name = nameOf(service) === gateway ? usual : service.metadata.name;
    return { ...service, metadata: { ...service.metadata, namespace: this.controller.namespace, name } };
  }
}

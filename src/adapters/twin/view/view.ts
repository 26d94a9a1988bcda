import { createHash } from "node:crypto";
import type { Controller } from "../../../kube/controller.js";
import type { GatewayId } from "../../../kube/gateway-id.js";
import { classOf, isMerged, servedAs } from "../../../kube/gateways.js";
import { attachedPolicyKinds, isSecret, routeKinds } from "../../../kube/kinds.js";
import { keyOf, nameOf, objectKey, type Change, type KubeObject } from "../../../kube/object.js";
import { attachmentsOf, isService, referencesOf, selectorKeys, type Reference } from "../../../kube/references.js";
import { withChanges, type ObjectStore } from "../../../kube/store.js";
import type { GatewayClass } from "../../../kube/types.js";
import { unusableSecretsOf } from "../../../kube/unusable-secrets.js";
import { isWatched } from "../../../kube/watched.js";
import { equal, isObject, objectAt } from "../../../lib/json.js";
import type { Crds } from "../../../release/crds.js";
import { extensionKinds, madeUp, type Objects } from "../kinds.js";
import { hasEndpoints, holdsHostNames, standInSlice } from "./endpoints.js";
import { withSecretCertificates } from "./extension-certificates.js";
import { givenSecret } from "./given-secrets.js";
import { selectedKeysOf } from "./labels.js";
import { mergeUses, standInSecret, type SecretUse } from "./secrets.js";
import { shown } from "./shown.js";

/** All that the twin is shown to translate one gateway, and nothing else. */
export interface View {
  readonly gateway: GatewayId;
  readonly className: string;
  readonly merged: boolean;
  readonly objects: Objects;
  /** The keys of the Secrets that are left out because the real controller cannot use them. */
  readonly withheld: readonly string[];
  /** Those by which the objects were defaulted. */
  readonly crds: Crds;
  /** The label keys that its selectors test. A change to another label leaves the config as it is. */
  readonly selectedLabels: ReadonlySet<string>;
  /** The keys that were looked for, found or not. A change that touches none of them leaves the view as it is. */
  readonly consulted: ReadonlySet<string>;
}

export const sameView = (a: View, b: View): boolean =>
  a === b ||
  (a.objects.size === b.objects.size && [...a.objects].every(([id, object]) => equal(object, b.objects.get(id))));

/** As it would be after `changes`. Undefined where Envoy Gateway serves no such gateway. Throws InvalidObject. */
export function viewOf(
  gateway: GatewayId,
  stored: ObjectStore,
  controller: Controller,
  crds: Crds,
  changes: readonly Change[] = [],
): View | undefined {
  const store = withChanges(stored, changes);
  const deletedSecrets = changes.flatMap(({ before, after }) => (!after && isSecret(before) ? keyOf(before) : []));
  const builder = new ViewBuilder(store, controller, crds, new Set(deletedSecrets));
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
    private readonly crds: Crds,
    private readonly unusableSecrets: Set<string>,
  ) {
    this.#extensionKinds = extensionKinds(controller).map(({ kind }) => kind);
  }

  build(gateway: GatewayId, gatewayClass: GatewayClass, gateways: readonly KubeObject[]): View {
    for (const object of [gatewayClass, ...gateways]) this.#add(object);
    // Each kind attaches only to those before it.
    const attaching = ["ListenerSet", ...routeKinds, ...attachedPolicyKinds, ...this.#extensionKinds];
    for (const kind of [...attaching, "BackendTLSPolicy", "ReferenceGrant"])
      for (const object of this.#attached(kind)) this.#add(object);
    if (objectAt(this.controller.config, "rateLimit")) this.#addRateLimitService();
    this.#addEndpoints();
    for (const service of this.#attached("Service")) this.#addProxyService(service, gateway);
    for (const [id, use] of this.#secrets) this.#addSecret(id, use);
    for (const secret of controllerSecrets(this.controller)) this.#objects.set(keyOf(secret), secret);
    const merged = isMerged(gatewayClass, this.store, this.controller);
    const specs = [...this.#objects.values()].map(({ spec }) => spec).filter(isObject);
    return {
      gateway,
      className: gatewayClass.metadata.name,
      merged,
      objects: this.#objects,
      withheld: [...this.#secrets.keys()].filter((id) => !this.#objects.has(id)),
      crds: this.crds,
      selectedLabels: new Set([this.controller.config, ...specs].flatMap((spec) => selectedKeysOf(spec))),
      consulted: this.#consulted,
    };
  }

  /** The twin watches every namespace, so the controller's `watch` setting is applied here. */
  isWatched(object: Pick<KubeObject, "kind" | "metadata">): boolean {
    if (isWatched(object, this.store, this.controller)) return true;
    // A new label can bring it into view.
    this.#consulted.add(objectKey("Namespace", undefined, object.metadata.namespace ?? ""));
    return false;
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
    const object = withSecretCertificates(shown(stored, this.crds), this.controller);
    this.#objects.set(id, object);
    this.#consulted.add(id);
    const { namespace } = object.metadata;
    for (const selector of selectorKeys(object.kind, namespace)) this.#consulted.add(selector);
    if (namespace) this.#addNamespace(namespace);
    for (const reference of referencesOf(object)) this.#follow(reference);
    for (const secret of unusableSecretsOf(stored)) this.unusableSecrets.add(secret);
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

  /** Only files hold Secrets. In a cluster, the conditions of the objects that use one say if it is of no use. */
  #addSecret(id: string, use: SecretUse): void {
    this.#consulted.add(id);
    const { namespace, name } = use;
    if (!this.isWatched({ kind: "Secret", metadata: { namespace, name } })) return;
    const stored = this.store.get("Secret", namespace, name);
    if (!stored && this.unusableSecrets.has(id)) return;
    // A private key is not masked, and a value that is picked by its key ends up in a route.
    const given = stored && !use.keys?.includes("tls.key") ? givenSecret(stored) : undefined;
    this.#objects.set(id, given ?? standInSecret(use));
  }

  /** Since v1.9.1 its endpoints are sent by EDS. The controller creates it, so files seldom have it. */
  #addRateLimitService(): void {
    const metadata = { namespace: this.controller.namespace, name: "envoy-ratelimit" };
    const spec = { ports: [{ name: "http", port: 8081, targetPort: 8081 }] };
    if (!this.#find("Service", metadata.namespace, metadata.name)) this.#add(madeUp("Service", metadata, { spec }));
  }

  #addEndpoints(): void {
    const named = this.store.list("EndpointSlice").filter(holdsHostNames);
    for (const service of [...this.#objects.values()].filter(isService)) {
      if (!this.isWatched({ kind: "EndpointSlice", metadata: service.metadata })) continue;
      const own = named.filter((slice) => attachmentsOf(slice).includes(keyOf(service)));
      for (const slice of own.length > 0 ? own.map((one) => shown(one, this.crds)) : [standInSlice(service)])
        this.#objects.set(keyOf(slice), slice);
    }
  }

  /** With the topology injector on, a cluster of the proxies themselves exists while their Service has endpoints. */
  #addProxyService(stored: KubeObject, gateway: GatewayId): void {
    const id = keyOf(stored);
    this.#consulted.add(id);
    if (!this.store.list("EndpointSlice").some((slice) => attachmentsOf(slice).includes(id) && hasEndpoints(slice)))
      return;
    const usual = shown(stored, this.crds);
    const service = this.controller.gatewayNamespaceMode ? this.#rehomed(usual, gateway) : usual;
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

import { gatewayId, type GatewayId } from "../../../kube/gateway-id.js";
import type { KindInfo } from "../../../kube/kinds.js";
import { creationTimes, type KubeObject } from "../../../kube/object.js";
import { objectAt, type JsonObject } from "../../../lib/json.js";
import { withCrdDefaults } from "../../../release/crds.js";
import { loadRelease } from "../../files/releases.js";
import { madeUp } from "../kinds.js";
import { sentinelOf } from "./sentinels.js";

/** Objects for the twin, and the texts that show in the private Gateway's config once all of them have arrived. */
export interface Marked {
  readonly objects: readonly KubeObject[];
  readonly marks: readonly string[];
}

const nobody = "patchwarden.dev/nobody";

const markOf = (kind: string, round: number): string => `mark-${kind.toLowerCase()}-${round}-end`;

/** Envoy Gateway reconciles on an update only if the generation has changed. */
const atGeneration = (generation: number, object: KubeObject): KubeObject => ({
  ...object,
  metadata: { ...object.metadata, generation },
});

/**
 * A private Gateway in a private GatewayClass. A watch is ordered, so once a sentinel that was sent after a change shows
 * in this Gateway's config, the change is in the twin's cache. That holds only within one kind: each has its sentinel.
 */
export class PrivateGateway {
  #generation = 0;
  #gateMoves = 0;
  #open = false;

  /** `home` names the class, the namespace and the Gateway. */
  constructor(
    readonly home: string,
    private readonly controllerName: string,
  ) {}

  get gateway(): GatewayId {
    return gatewayId(this.home, this.home);
  }

  /** Fresh sentinels of these kinds. */
  sentinels(kinds: readonly KindInfo[]): Marked {
    const { home } = this;
    const round = ++this.#generation;
    const sentinels = kinds
      .filter(({ kind }) => kind !== "GatewayClass" && kind !== "EnvoyProxy")
      .map((info, index) => {
        const place = { home, mark: markOf(info.kind, round), name: info.kind.toLowerCase(), port: 2000 + index };
        const { objects, listener } = sentinelOf(info, place);
        return { place, objects, listener: { name: place.name, port: place.port, protocol: "HTTP", ...listener } };
      });
    const spec = {
      gatewayClassName: home,
      allowedListeners: { namespaces: { from: "Same" } },
      listeners: sentinels.map(({ listener }) => listener),
    };
    const proxyMark = kinds.some(({ kind }) => kind === "EnvoyProxy") ? [markOf("EnvoyProxy", round)] : [];
    const objects = [
      madeUp("Namespace", { name: home }),
      ...sentinels.flatMap(({ objects }) => objects),
      madeUp("Gateway", { namespace: home, name: home }, { spec }),
    ];
    return {
      objects: [
        this.#proxy("gate-open", []),
        atGeneration(proxyMark.length > 0 ? round : 0, this.#proxy("gate-closed", proxyMark)),
        ...objects.map((object) => atGeneration(round, withCrdDefaults(object, loadRelease().crds))),
      ],
      marks: [...sentinels.map(({ place }) => place.mark), ...proxyMark],
    };
  }

  /** Objects that each get a status whenever `gatewayClass` is claimed, and only then. */
  statusSentinels(kinds: readonly KindInfo[]): KubeObject[] {
    return this.sentinels(kinds).objects.filter(({ metadata }) => metadata.name !== "gate-closed");
  }

  /** The class, for a Gateway that is to be translated only at times. Only claiming it sets off a reconcile. */
  gatewayClass(claim: boolean): KubeObject {
    if (claim) this.#gateMoves++;
    return claimed(this.#class("gate-open"), claim ? this.controllerName : nobody);
  }

  /** The same sentinels, such that the twin reconciles again. It does not do so when a Namespace changes. */
  retriggered(objects: readonly KubeObject[]): KubeObject[] {
    return objects.map((object) => (object.kind === "Gateway" ? atGeneration(++this.#generation, object) : object));
  }

  /**
   * While the gate is closed the classes name another controller, so that loading a view translates nothing, and
   * their gateways' snapshots are deleted. Their generation never changes: only the private class, which is sent last,
   * sets off a reconcile. The two states alternate, so they need no counter.
   */
  gate(open: boolean, classes: readonly KubeObject[]): Marked {
    if (open !== this.#open) this.#gateMoves++;
    this.#open = open;
    const mark = open ? "gate-open" : "gate-closed";
    const controllerName = open ? this.controllerName : nobody;
    return {
      objects: [...classes.map((one) => claimed(one, controllerName)), claimed(this.#class(mark), this.controllerName)],
      marks: [mark],
    };
  }

  #class(proxy: string): KubeObject {
    const parametersRef = { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", namespace: this.home, name: proxy };
    const metadata = { name: this.home, creationTimestamp: creationTimes.sentinel, generation: this.#gateMoves };
    return madeUp("GatewayClass", metadata, { spec: { parametersRef } });
  }

  #proxy(name: string, marks: readonly string[]): KubeObject {
    const log: JsonObject = {
      format: { type: "Text", text: [name, ...marks].join(" ") },
      sinks: [{ type: "File", file: { path: "/dev/null" } }],
    };
    const spec = { mergeGateways: false, routingType: "Endpoint", telemetry: { accessLog: { settings: [log] } } };
    return madeUp("EnvoyProxy", { namespace: this.home, name }, { spec });
  }
}

/** Without the finalizer, every reconcile would try to add it. */
const claimed = (gatewayClass: KubeObject, controllerName: string): KubeObject => ({
  ...gatewayClass,
  metadata: { ...gatewayClass.metadata, finalizers: ["gateway-exists-finalizer.gateway.networking.k8s.io"] },
  spec: { ...objectAt(gatewayClass, "spec"), controllerName },
});

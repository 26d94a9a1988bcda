import type { GatewayId } from "../../../kube/gateway-id.js";
import { attachedPolicyKinds, routeKinds } from "../../../kube/kinds.js";
import { keyOf, type KubeObject } from "../../../kube/object.js";
import { within } from "../../../lib/deadline.js";
import { writesStatusOf } from "../../../release/twin.js";
import type { ScopedCondition } from "../conditions.js";
import type { Connection } from "../connection.js";
import type { Published } from "../discovery/client.js";
import { byKey, servedKinds, type Objects } from "../kinds.js";
import { controllerSecrets } from "../view/view.js";
import { PrivateGateway, type Marked } from "./private-gateway.js";

const firstRetriggerMs = 25;
const lastRetriggerMs = 1000;
const firstRefetchMs = 2;
const lastRefetchMs = 50;
const firstPanicCheckMs = 100;
const lastPanicCheckMs = 1000;

const statusKinds = new Set([
  ...["GatewayClass", "Gateway", "ListenerSet", "EnvoyProxy", "Backend", "BackendTLSPolicy"],
  ...routeKinds,
  ...attachedPolicyKinds,
]);

export interface RoundResult {
  /** Lacks each gateway whose translation failed. */
  readonly published: ReadonlyMap<GatewayId, Published>;
  readonly openedAt: Date;
  /** From the opening of the gate until the config was ready. */
  readonly translationMs: number;
  /**
   * Ends the round, and gives the false conditions by object key. The next round must not begin before. Undefined after
   * a panic, which leaves every gateway without statuses, and before v1.10 without config too.
   */
  readonly finish: () => Promise<ReadonlyMap<string, readonly ScopedCondition[]> | undefined>;
}

/**
 * The barrier. A round has four steps, and waits for a private Gateway to show each:
 * 1. Load the objects behind a closed gate, followed by a sentinel of each kind that changed.
 * 2. Open the gate. This sets off the translation, of a cache known to be complete. Read the result.
 * 3. Claim the class of a second private Gateway. The statuses of one kind are written in the order of their
 *    translations, so once its objects have theirs, those of step 2 are complete.
 * 4. Close the gate, which deletes the snapshots and statuses. So a failed translation leaves none, instead of an old one.
 * Calls must not overlap, and a step is never given up: the connection ends instead.
 */
export class Rounds {
  /** Of the twin, which tells it only once it runs. */
  version: string | undefined;
  readonly #privateGateway: PrivateGateway;
  readonly #statusGateway: PrivateGateway;
  #statusSentinels: { readonly kinds: string; readonly objects: readonly KubeObject[] } | undefined;
  #closing: Marked;

  constructor(private readonly connection: Connection) {
    const { name, controller, facade, client } = connection;
    this.#privateGateway = new PrivateGateway(name, controller.name);
    this.#statusGateway = new PrivateGateway(`${name}-status`, controller.name);
    this.#closing = this.#moveGate(false, []);
    facade.show("view", byKey(controllerSecrets(controller)));
    client.follow(this.#privateGateway.gateway);
  }

  /** Call before Envoy Gateway starts. Resolves once it translates, Wasm included. */
  warmUp(): Promise<void> {
    return this.#barrier(new Set(["EnvoyExtensionPolicy"]));
  }

  async run(objects: Objects, gateways: readonly GatewayId[]): Promise<RoundResult> {
    const { facade, client, statuses, signal } = this.connection;
    client.register(gateways);
    await this.#shown(this.#closing);

    const classes = [...objects.values()].filter(({ kind }) => kind === "GatewayClass");
    const statusSentinels = this.#statusSentinelsFor(objects);
    this.#moveGate(false, classes);
    const others = new Map([...objects].filter(([, { kind }]) => kind !== "GatewayClass"));
    await this.#barrier(
      new Set([...facade.show("view", statuses.withHealthy(others)), ...facade.show("status", byKey(statusSentinels))]),
    );

    statuses.clear();
    const [loaded, openedAt, opened] = [client.version, new Date(), performance.now()];
    const gate = this.#moveGate(true, classes);
    const translated = await this.#unlessPanicked(() => this.#shows(gate));
    const published = new Map<GatewayId, Published>();
    let translationMs = performance.now() - opened;
    if (!translated) return { published, openedAt, translationMs, finish: () => this.#recover(classes) };

    const statusClass = this.#statusGateway.gatewayClass(true);
    facade.show("status class", byKey([statusClass]));
    const awaited = [statusClass, ...statusSentinels]
      .filter(({ kind }) => statusKinds.has(kind) && writesStatusOf(kind, this.version))
      .map(keyOf);
    const written = this.#unlessPanicked(() => awaited.every((id) => statuses.wasWritten(id)));
    // Its rejection is met in `finish`, unless a fetch fails first for the same reason.
    const settled = written.catch(() => false);

    const fetchMissing = async (): Promise<boolean> => {
      const missing = gateways.filter((gateway) => !published.has(gateway));
      if (missing.length === gateways.length) translationMs = performance.now() - opened;
      const snapshots = await Promise.all(missing.map((gateway) => client.fetch(gateway, signal)));
      for (const [index, gateway] of missing.entries()) {
        const snapshot = snapshots[index];
        // Envoy Gateway forgets to delete the snapshot of a gateway whose infrastructure is invalid.
        if (snapshot && snapshot.version > loaded) published.set(gateway, snapshot);
      }
      return gateways.every((gateway) => published.has(gateway));
    };
    // Since v1.10 classes are translated side by side, so the private one can be first. Only a later translation of it
    // proves that a snapshot which is still missing will not come.
    for (let wait = firstRefetchMs; !(await fetchMissing()); wait = Math.min(wait + 1, lastRefetchMs)) {
      const outcome = await within(settled, signal, wait);
      if (outcome === undefined && !signal.aborted) continue;
      if (outcome) await this.#barrier(new Set()).then(fetchMissing);
      break;
    }

    const finish: RoundResult["finish"] = async () => {
      if (!(await written)) return this.#recover(classes);
      this.#closing = this.#moveGate(false, classes);
      return statuses.clear();
    };
    return { published, openedAt, translationMs, finish };
  }

  /** An object of each kind that has a status among `objects`. They stay as they are for as long as the kinds do. */
  #statusSentinelsFor(objects: Objects): readonly KubeObject[] {
    const present = new Set([...objects.values()].map(({ kind }) => kind).filter((kind) => statusKinds.has(kind)));
    const served = servedKinds(this.connection.controller).filter(({ kind }) => present.has(kind));
    const kinds = served.map(({ kind }) => kind).join();
    if (this.#statusSentinels?.kinds !== kinds)
      this.#statusSentinels = { kinds, objects: this.#statusGateway.statusSentinels(served) };
    return this.#statusSentinels.objects;
  }

  #moveGate(open: boolean, classes: readonly KubeObject[]): Marked {
    const { facade } = this.connection;
    const gate = this.#privateGateway.gate(open, classes);
    if (!open) facade.show("status class", byKey([this.#statusGateway.gatewayClass(false)]));
    facade.show("classes", byKey(gate.objects));
    return gate;
  }

  /** False after a panic, from which Envoy Gateway recovers by dropping the translation. That would look like a hang. */
  async #unlessPanicked(holds: () => boolean): Promise<boolean> {
    for (let wait = firstPanicCheckMs; ; wait = Math.min(2 * wait, lastPanicCheckMs)) {
      if (await this.#until(holds, wait)) return true;
      // The check must not hold up a translation that ends meanwhile.
      const check = this.connection.hasPanicked().catch(() => false);
      if (await this.#until(holds, wait)) return true;
      if (await check) return false;
    }
  }

  /** The gate may never have shown as open, so only fresh sentinels can show that it is closed. */
  async #recover(classes: readonly KubeObject[]): Promise<undefined> {
    this.#closing = this.#moveGate(false, classes);
    await this.#barrier(new Set());
    // On v1.10 a translation that panics shows its sentinels too, so one more must end before the count is final.
    await this.#barrier(new Set());
    await this.connection.newFailures();
  }

  async #barrier(changed: ReadonlySet<string>): Promise<void> {
    const { facade, controller } = this.connection;
    const kinds = servedKinds(controller).filter(({ kind }) => kind === "Gateway" || changed.has(kind));
    const sentinels = this.#privateGateway.sentinels(kinds);
    facade.show("sentinels", byKey(sentinels.objects));
    for (let wait = firstRetriggerMs; !(await this.#shown(sentinels, wait)); wait = Math.min(2 * wait, lastRetriggerMs))
      facade.show("sentinels", byKey(this.#privateGateway.retriggered(sentinels.objects)));
  }

  #shows({ marks }: Marked): boolean {
    return marks.every((mark) => this.connection.client.shows(mark));
  }

  #shown(marked: Marked, withinMs?: number): Promise<boolean> {
    return this.#until(() => this.#shows(marked), withinMs);
  }

  /** False if `withinMs` passes first. Rejects when the connection ends. */
  #until(holds: () => boolean, withinMs?: number): Promise<boolean> {
    const { client, statuses, signal } = this.connection;
    return new Promise((resolve, reject) => {
      const settle = (held: boolean): void => {
        clearTimeout(timer);
        for (const source of [client, statuses]) source.off("update", check);
        signal.removeEventListener("abort", check);
        if (signal.aborted) reject(signal.reason as Error);
        else resolve(held);
      };
      const check = (): void => {
        if (signal.aborted || holds()) settle(true);
      };
      const timer = withinMs === undefined ? undefined : setTimeout(settle, withinMs, false);
      for (const source of [client, statuses]) source.on("update", check);
      signal.addEventListener("abort", check);
      check();
    });
  }
}

import type { GatewayId } from "../../../kube/gateway-id.js";
import type { KubeObject } from "../../../kube/object.js";
import type { Connection } from "../connection.js";
import type { Published } from "../discovery/client.js";
import { byKey, servedKinds, type Objects } from "../kinds.js";
import { controllerSecrets } from "../view/view.js";
import { PrivateGateway, type Marked } from "./private-gateway.js";

const firstRetriggerMs = 25;
const lastRetriggerMs = 1000;

export interface RoundResult {
  /** Lacks each gateway whose translation failed. */
  readonly published: ReadonlyMap<GatewayId, Published>;
  /** From the opening of the gate until the config was ready. */
  readonly translationMs: number;
}

/**
 * The barrier. A round has three steps, and waits for the private Gateway to show each:
 * 1. Load the objects behind a closed gate, followed by a sentinel of each kind that changed.
 * 2. Open the gate. This sets off the one translation, of a cache known to be complete. Read the result.
 * 3. Close the gate, which deletes the snapshots. So a failed translation leaves none, instead of an old one.
 * Calls must not overlap, and a step is never given up: the connection ends instead.
 */
export class Rounds {
  readonly #privateGateway: PrivateGateway;
  #closing: Marked;

  constructor(private readonly connection: Connection) {
    const { name, controller, facade, client } = connection;
    this.#privateGateway = new PrivateGateway(name, controller.name);
    this.#closing = this.#moveGate(false, []);
    facade.show("view", byKey(controllerSecrets(controller)));
    client.follow(this.#privateGateway.gateway);
  }

  /** Call before Envoy Gateway starts. Resolves once it translates, Wasm included. */
  warmUp(): Promise<void> {
    return this.#barrier(new Set(["EnvoyExtensionPolicy"]));
  }

  async run(objects: Objects, gateways: readonly GatewayId[]): Promise<RoundResult> {
    const { facade, client, signal } = this.connection;
    client.register(gateways);
    await this.#shown(this.#closing);

    const classes = [...objects.values()].filter(({ kind }) => kind === "GatewayClass");
    this.#moveGate(false, classes);
    await this.#barrier(facade.show("view", new Map([...objects].filter(([, { kind }]) => kind !== "GatewayClass"))));

    const [loaded, opened] = [client.version, performance.now()];
    await this.#shown(this.#moveGate(true, classes));
    const translationMs = performance.now() - opened;

    const published = new Map<GatewayId, Published>();
    for (const gateway of gateways) {
      const snapshot = await client.fetch(gateway, signal);
      // Envoy Gateway forgets to delete the snapshot of a gateway whose infrastructure is invalid.
      if (snapshot && snapshot.version > loaded) published.set(gateway, snapshot);
    }
    this.#closing = this.#moveGate(false, classes);
    return { published, translationMs };
  }

  #moveGate(open: boolean, classes: readonly KubeObject[]): Marked {
    const gate = this.#privateGateway.gate(open, classes);
    this.connection.facade.show("classes", byKey(gate.objects));
    return gate;
  }

  async #barrier(changed: ReadonlySet<string>): Promise<void> {
    const { facade, controller } = this.connection;
    const kinds = servedKinds(controller).filter(({ kind }) => kind === "Gateway" || changed.has(kind));
    const sentinels = this.#privateGateway.sentinels(kinds);
    facade.show("sentinels", byKey(sentinels.objects));
    for (let wait = firstRetriggerMs; !(await this.#shown(sentinels, wait)); wait = Math.min(2 * wait, lastRetriggerMs))
      facade.show("sentinels", byKey(this.#privateGateway.retriggered(sentinels.objects)));
  }

  /** False if `withinMs` passes first. Rejects when the connection ends. */
  #shown({ marks }: Marked, withinMs?: number): Promise<boolean> {
    const { client, signal } = this.connection;
    return new Promise((resolve, reject) => {
      const settle = (shown: boolean): void => {
        clearTimeout(timer);
        client.off("update", check);
        signal.removeEventListener("abort", check);
        if (signal.aborted) reject(signal.reason as Error);
        else resolve(shown);
      };
      const check = (): void => {
        if (signal.aborted || marks.every((mark) => client.shows(mark))) settle(true);
      };
      const timer = withinMs === undefined ? undefined : setTimeout(settle, withinMs, false);
      client.on("update", check);
      signal.addEventListener("abort", check);
      check();
    });
  }
}

import type { GatewayId } from "../../kube/gateway-id.js";
import type { KubeObject } from "../../kube/object.js";
import { messageOf } from "../../lib/errors.js";
import { equal } from "../../lib/json.js";
import type { RoundResult } from "./barrier/rounds.js";
import type { Connection } from "./connection.js";
import type { Published } from "./discovery/client.js";
import { decode, type Reading } from "./discovery/decode.js";
import type { Objects } from "./kinds.js";
import type { TwinOptions } from "./options.js";
import { type Session, type Supervisor } from "./supervisor.js";
import type { Scene } from "./view/view.js";

/** A failure here follows from the scene, so trying again gives the same. */
export type Translation = Reading | { readonly failure: string };

/** `previous` is a related reading, to share nodes with. */
export interface Order {
  readonly scene: Scene;
  readonly previous?: Reading;
}

/** Rejects when the twin, or an extension server, gave no answer. The scenes come from one view of the objects. */
export type Translate = (orders: readonly Order[]) => Promise<Translation[]>;

const defaultPatienceMs = 20_000;
const patiencePerObjectMs = 5;
const panicCheckMs = 500;

/** The twin as a function from scenes to config. Calls must not overlap. */
export class Translator {
  rounds = 0;
  failedRounds = 0;
  lastTranslationMs = 0;
  /** The classes that each connection last saw with mergeGateways. */
  readonly #merged = new WeakMap<Connection, Set<string>>();

  constructor(
    private readonly supervisor: Supervisor,
    private readonly options: TwinOptions,
  ) {}

  readonly translate: Translate = async (orders) => {
    const scenes = orders.map(({ scene }) => scene);
    const objects = united(scenes);
    const translations: Translation[] = [];
    if (!objects) {
      for (const order of orders) translations.push(...(await this.translate([order])));
    } else if (orders.length > 0) {
      const published = await this.#publish(objects, scenes);
      for (const { scene, previous } of orders)
        translations.push(await this.#read(published.get(scene.gateway), previous));
    }
    return translations;
  };

  async #publish(objects: Objects, scenes: readonly Scene[]): Promise<RoundResult["published"]> {
    const session = await this.supervisor.session();
    const gateways = scenes.map(({ gateway }) => gateway);
    // Envoy Gateway looks for the proxies' Service by whether the class was merged in the reconcile before.
    if (this.#noteMerging(session.connection, scenes)) await this.#round(session, objects, []);
    const published = await this.#round(session, objects, gateways);
    // A snapshot can also be missing because the stream that asks for it was a moment late.
    return published.size === gateways.length ? published : this.#round(session, objects, gateways);
  }

  /** Whether any class has started or stopped merging its Gateways. */
  #noteMerging(connection: Connection, scenes: readonly Scene[]): boolean {
    const merged = this.#merged.get(connection) ?? new Set<string>();
    this.#merged.set(connection, merged);
    const changed = scenes.filter((scene) => scene.merged !== merged.has(scene.className));
    for (const scene of changed) merged[scene.merged ? "add" : "delete"](scene.className);
    return changed.length > 0;
  }

  async #round(session: Session, objects: Objects, gateways: readonly GatewayId[]): Promise<RoundResult["published"]> {
    const { connection, rounds } = session;
    const patienceMs = (this.options.patienceMs ?? defaultPatienceMs) + patiencePerObjectMs * objects.size;
    const stopWatching = watch(connection, patienceMs);
    this.rounds++;
    connection.takeHookFailure();
    try {
      const { published, translationMs } = await rounds.run(objects, gateways).catch((error: unknown) => {
        connection.end(messageOf(error));
        throw new Error(`the twin gave no answer: ${messageOf(connection.signal.reason)}`);
      });
      this.lastTranslationMs = translationMs;
      const hookFailure = connection.takeHookFailure();
      if (hookFailure) throw new Error(`an extension server failed: ${hookFailure}`);
      if (published.size < gateways.length) this.failedRounds++;
      return published;
    } catch (error) {
      this.failedRounds++;
      throw error;
    } finally {
      stopWatching();
    }
  }

  async #read(published: Published | undefined, previous: Reading | undefined): Promise<Translation> {
    if (!published)
      return { failure: "Envoy Gateway publishes no config for it: its Gateway is not accepted, or translation fails" };
    try {
      return await decode(published.resources, this.options.schema, previous);
    } catch (error) {
      return { failure: `its config does not fit the schema of ${this.options.schema.version}: ${messageOf(error)}` };
    }
  }
}

/** Undefined if two scenes disagree on an object, as they can on a stand-in. */
function united(scenes: readonly Scene[]): Objects | undefined {
  const objects = new Map<string, KubeObject>();
  for (const scene of scenes) {
    for (const [id, object] of scene.objects) {
      if (!equal(objects.get(id) ?? object, object)) return undefined;
      objects.set(id, object);
    }
  }
  return objects;
}

/** Ends the connection if it hangs or panics before the returned function is called. */
function watch(connection: Connection, patienceMs: number): () => void {
  const deadline = setTimeout(() => connection.end(`it hung for ${Math.round(patienceMs / 1000)} s`), patienceMs);
  const checks = setInterval(() => {
    connection.hasPanicked().then(
      (panicked) => panicked && connection.end("it panicked while translating"),
      // A twin that cannot even be asked runs into the deadline.
      () => undefined,
    );
  }, panicCheckMs);
  return () => {
    clearTimeout(deadline);
    clearInterval(checks);
  };
}

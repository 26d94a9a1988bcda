import type { GatewayId } from "../../kube/gateway-id.js";
import type { KubeObject } from "../../kube/object.js";
import { messageOf } from "../../lib/errors.js";
import { equal } from "../../lib/json.js";
import type { RoundResult } from "./barrier/rounds.js";
import type { Connection } from "./connection.js";
import type { Published } from "./discovery/client.js";
import { decode, type Decoded } from "./discovery/decode.js";
import type { Objects } from "./kinds.js";
import type { TwinOptions } from "./options.js";
import { type Session, type Supervisor } from "./supervisor.js";
import type { View } from "./view/view.js";

/** A failure here follows from the view, so trying again gives the same. */
export type Translation = Decoded | { readonly failure: string };

/** `previous` is a related reading, to share nodes with. */
export interface Order {
  readonly view: View;
  readonly previous?: Decoded;
}

/** Rejects when the twin, or an extension server, gave no answer. The views come from one view of the objects. */
export type Translate = (orders: readonly Order[]) => Promise<Translation[]>;

const defaultTimeoutMs = 20_000;
const timeoutPerObjectMs = 5;
const panicCheckMs = 500;

/** The twin as a function from views to config. Calls must not overlap. */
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
    const views = orders.map(({ view }) => view);
    const objects = united(views);
    const translations: Translation[] = [];
    if (!objects) {
      for (const order of orders) translations.push(...(await this.translate([order])));
    } else if (orders.length > 0) {
      const published = await this.#publish(objects, views);
      for (const { view, previous } of orders)
        translations.push(await this.#read(published.get(view.gateway), previous));
    }
    return translations;
  };

  async #publish(objects: Objects, views: readonly View[]): Promise<RoundResult["published"]> {
    const session = await this.supervisor.session();
    const gateways = views.map(({ gateway }) => gateway);
    // Envoy Gateway looks for the proxies' Service by whether the class was merged in the reconcile before.
    if (this.#noteMerging(session.connection, views)) await this.#round(session, objects, []);
    const published = await this.#round(session, objects, gateways);
    // A snapshot can also be missing because the stream that asks for it was a moment late.
    return published.size === gateways.length ? published : this.#round(session, objects, gateways);
  }

  /** Whether any class has started or stopped merging its Gateways. */
  #noteMerging(connection: Connection, views: readonly View[]): boolean {
    const merged = this.#merged.get(connection) ?? new Set<string>();
    this.#merged.set(connection, merged);
    const changed = views.filter((view) => view.merged !== merged.has(view.className));
    for (const view of changed) merged[view.merged ? "add" : "delete"](view.className);
    return changed.length > 0;
  }

  async #round(session: Session, objects: Objects, gateways: readonly GatewayId[]): Promise<RoundResult["published"]> {
    const { connection, rounds } = session;
    const timeoutMs = (this.options.roundTimeoutMs ?? defaultTimeoutMs) + timeoutPerObjectMs * objects.size;
    const stopWatching = watch(connection, timeoutMs);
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

  async #read(published: Published | undefined, previous: Decoded | undefined): Promise<Translation> {
    if (!published)
      return { failure: "Envoy Gateway publishes no config for it: its Gateway is not accepted, or translation fails" };
    try {
      return await decode(published.resources, this.options.schema, previous);
    } catch (error) {
      return { failure: `its config does not fit the schema of ${this.options.schema.version}: ${messageOf(error)}` };
    }
  }
}

/** Undefined if two views disagree on an object, as they can on a stand-in. */
function united(views: readonly View[]): Objects | undefined {
  const objects = new Map<string, KubeObject>();
  for (const view of views) {
    for (const [id, object] of view.objects) {
      if (!equal(objects.get(id) ?? object, object)) return undefined;
      objects.set(id, object);
    }
  }
  return objects;
}

/** Ends the connection if it hangs or panics before the returned function is called. */
function watch(connection: Connection, timeoutMs: number): () => void {
  const deadline = setTimeout(() => connection.end(`it hung for ${Math.round(timeoutMs / 1000)} s`), timeoutMs);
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

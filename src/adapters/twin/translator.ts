import type { GatewayId } from "../../kube/gateway-id.js";
import type { KubeObject } from "../../kube/object.js";
import { messageOf } from "../../lib/errors.js";
import { equal } from "../../lib/json.js";
import type { FalseCondition } from "../../kube/condition.js";
import type { RoundResult } from "./barrier/rounds.js";
import { conditionsIn } from "./conditions.js";
import type { Connection } from "./connection.js";
import type { Published } from "./discovery/client.js";
import { decode, type Decoded } from "./discovery/decode.js";
import type { Objects } from "./kinds.js";
import type { TwinOptions } from "./options.js";
import { failedTranslation, notAccepted, type NoConfig } from "./stop-reason.js";
import { type Session, type Supervisor } from "./supervisor.js";
import type { View } from "./view/view.js";

type Outcome = Decoded | { readonly failure: NoConfig };

/** A failure here follows from the view, so trying again gives the same. */
export type Translation = Outcome & { readonly conditions: readonly FalseCondition[] };

/** `previous` is a related config, to share nodes with. */
export interface TranslationRequest {
  readonly view: View;
  readonly previous?: Decoded;
}

/** Rejects when the twin, or an extension server, gave no answer. No view may hold an object that would alter another. */
export type Translate = (requests: readonly TranslationRequest[]) => Promise<Translation[]>;

interface Round extends Pick<RoundResult, "openedAt"> {
  readonly panicked: boolean;
  /** For each request. The outcome is missing where the twin published nothing. */
  readonly results: readonly { readonly outcome?: Outcome; readonly conditions: readonly FalseCondition[] }[];
}

const defaultTimeoutMs = 20_000;
const timeoutPerObjectMs = 5;

const unexplained: NoConfig = { kind: "unknown", reason: "the twin publishes no config for it, and does not say why" };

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

  readonly translate: Translate = async (requests) => {
    if (requests.length === 0) return [];
    const objects = united(requests.map(({ view }) => view));
    const together = objects && requests.length > 1 ? await this.#translateTogether(objects, requests) : [];
    const translations: Translation[] = [];
    // The log does not say which gateway an error is about, so one that failed among others gets a round to itself.
    for (const [index, request] of requests.entries())
      translations.push(together[index] ?? (await this.#translateAlone(request)));
    return translations;
  };

  async #translateTogether(
    objects: Objects,
    requests: readonly TranslationRequest[],
  ): Promise<(Translation | undefined)[]> {
    const { results } = await this.#round(await this.#sessionFor(objects, requests), objects, requests);
    return results.map(({ outcome, conditions }) => outcome && { ...outcome, conditions });
  }

  async #translateAlone(request: TranslationRequest, retried = false): Promise<Translation> {
    const { objects } = request.view;
    const session = await this.#sessionFor(objects, [request]);
    const { results, openedAt, panicked } = await this.#round(session, objects, [request]);
    const { outcome, conditions = [] } = results[0] ?? {};
    if (outcome) return { ...outcome, conditions };
    const failure = await failedTranslation(session.connection, openedAt, panicked);
    return failure || retried ? { failure: failure ?? unexplained, conditions } : this.#translateAlone(request, true);
  }

  /** Envoy Gateway looks for the proxies' Service by whether the class was merged in the reconcile before. */
  async #sessionFor(objects: Objects, requests: readonly TranslationRequest[]): Promise<Session> {
    const session = await this.supervisor.session();
    const merged = this.#merged.get(session.connection) ?? new Set<string>();
    this.#merged.set(session.connection, merged);
    const changed = requests.map(({ view }) => view).filter((view) => view.merged !== merged.has(view.className));
    for (const view of changed) merged[view.merged ? "add" : "delete"](view.className);
    if (changed.length > 0) await this.#round(session, objects, []);
    return session;
  }

  async #round(session: Session, objects: Objects, requests: readonly TranslationRequest[]): Promise<Round> {
    const { connection } = session;
    const timeoutMs = (this.options.roundTimeoutMs ?? defaultTimeoutMs) + timeoutPerObjectMs * objects.size;
    const timer = setTimeout(() => connection.end(`it hung for ${Math.round(timeoutMs / 1000)} s`), timeoutMs);
    this.rounds++;
    connection.takeHookFailure();
    try {
      const round = await this.#run(session, objects, requests).catch(async (error: unknown): Promise<Round> => {
        connection.end(messageOf(error));
        const reason = await connection.decodeError;
        // Among several, each gets a round to itself, which tells whose object it is.
        const outcome =
          requests.length === 1 && reason
            ? { failure: { kind: "stopped", reason, restarts: true } as const }
            : undefined;
        if (reason)
          return { openedAt: new Date(), panicked: false, results: requests.map(() => ({ outcome, conditions: [] })) };
        throw new Error(`the twin gave no answer: ${messageOf(connection.signal.reason)}`);
      });
      const hookFailure = connection.takeHookFailure();
      if (hookFailure) throw new Error(`an extension server failed: ${hookFailure}`);
      return round;
    } catch (error) {
      this.failedRounds++;
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  async #run({ rounds }: Session, objects: Objects, requests: readonly TranslationRequest[]): Promise<Round> {
    const gateways: GatewayId[] = requests.map(({ view }) => view.gateway);
    const { published, translationMs, finish, ...round } = await rounds.run(objects, gateways);
    this.lastTranslationMs = translationMs;
    // The twin writes its statuses meanwhile.
    const outcomes: (Outcome | undefined)[] = [];
    for (const { view, previous } of requests) {
      const snapshot = published.get(view.gateway);
      outcomes.push(snapshot && (await this.#decode(snapshot, previous)));
    }
    const written = await finish();
    const results = requests.map(({ view }, index) => {
      if (!written) return { conditions: [] };
      const conditions = conditionsIn(view, written);
      const failure = outcomes[index] ? undefined : notAccepted(view, conditions);
      return { outcome: failure ? { failure } : outcomes[index], conditions };
    });
    return { ...round, panicked: !written, results };
  }

  async #decode({ resources }: Published, previous: Decoded | undefined): Promise<Outcome> {
    const { schema } = this.options.release();
    try {
      return await decode(resources, schema, previous);
    } catch (error) {
      const reason = `its config does not fit the schema of ${schema.version}: ${messageOf(error)}`;
      return { failure: { kind: "unknown", reason } };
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
  return views.some(({ withheld }) => withheld.some((id) => objects.has(id))) ? undefined : objects;
}

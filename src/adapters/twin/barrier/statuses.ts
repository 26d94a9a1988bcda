import { EventEmitter } from "node:events";
import { keyOf, type KubeObject } from "../../../kube/object.js";
import { isList, objectAt, type JsonObject } from "../../../lib/json.js";
import { falseConditionsOf, type ScopedCondition } from "../conditions.js";
import type { Objects } from "../kinds.js";

const mostKept = 50_000;

/** Takes the twin's status writes, and emits `update` after each. */
export class Statuses extends EventEmitter {
  /** By object key, the false conditions of the last write since `clear`. */
  #written = new Map<string, readonly ScopedCondition[]>();
  readonly #healthy = new Map<string, JsonObject>();

  /** `privateName` is in the name or namespace of each of our own objects. */
  constructor(private readonly privateName: string) {
    super();
  }

  record(object: KubeObject): void {
    const [id, status = {}] = [keyOf(object), objectAt(object, "status")];
    // An EnvoyProxy's status is emptied when it goes out of use, which can be heard of a round later.
    if (!Object.values(status).some((list) => isList(list) && list.length > 0)) return;
    const conditions = falseConditionsOf(object);
    this.#written.set(id, conditions);
    if (conditions.length === 0 && !id.includes(this.privateName) && !object.kind.startsWith("Gateway")) {
      if (this.#healthy.size >= mostKept) this.#healthy.clear();
      this.#healthy.set(id, status);
    }
    this.emit("update");
  }

  wasWritten(id: string): boolean {
    return this.#written.has(id);
  }

  /** Returns what was written, and starts anew. */
  clear(): ReadonlyMap<string, readonly ScopedCondition[]> {
    const written = this.#written;
    this.#written = new Map();
    return written;
  }

  /**
   * Envoy Gateway writes only a status that differs from the object's, so this saves a request for each object in every
   * round. Only statuses without a false condition are handed back: one with such a condition is then always written.
   */
  withHealthy(objects: Objects): Objects {
    return new Map(
      [...objects].map(([id, object]) => {
        const status = this.#healthy.get(id);
        return [id, status ? { ...object, status } : object];
      }),
    );
  }
}

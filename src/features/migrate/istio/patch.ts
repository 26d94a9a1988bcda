import type { GatewayId } from "../../../kube/gateway-id.js";
import { isObject, numberAt, stringAt, type Json, type JsonObject } from "../../../lib/json.js";
import { clip } from "../../../lib/text.js";
import type { Cluster } from "../../../rewrite/trial.js";

/** Why a part of an EnvoyFilter has no merge. */
export class NoEquivalent extends Error {}

function fieldsIn(node: Json | undefined, prefix = ""): string[] {
  if (!isObject(node)) return node === null || node === undefined || node === "" || node === 0 ? [] : [prefix];
  return Object.entries(node).flatMap(([key, member]) => fieldsIn(member, prefix ? `${prefix}.${key}` : key));
}

/** A patch's `match`. It knows which fields were read, since a merge that left one out would reach too far. */
export class Match {
  readonly #unread: Set<string>;

  constructor(private readonly written: JsonObject = {}) {
    this.#unread = new Set(fieldsIn(written));
  }

  text(field: string): string | undefined {
    const value = stringAt(this.written, ...field.split("."));
    if (value !== undefined) this.#unread.delete(field);
    return value || undefined;
  }

  port(field: string): number | undefined {
    const value = numberAt(this.written, ...field.split("."));
    if (value !== undefined) this.#unread.delete(field);
    return value || undefined;
  }

  refuseUnread(unheeded: readonly string[] = []): void {
    const field = [...this.#unread].find((each) => !unheeded.some((part) => `${each}.`.startsWith(`${part}.`)));
    if (field !== undefined) throw new NoEquivalent(`no selector of a merge stands for match.${clip(field)}`);
  }
}

/** One of `spec.configPatches`, on its way to a gateway. */
export interface ConfigPatch {
  readonly operation: string;
  readonly match: Match;
  readonly value: JsonObject;
  readonly gateway: GatewayId;
  readonly cluster: Cluster;
  /** Says where the merge departs from the patch. */
  readonly note: (text: string) => void;
}

import type { DescMessage } from "@bufbuild/protobuf";
import type { Budget } from "../../xds/budget.js";
import { isSkipped, violationsOf } from "../../xds/constraints.js";
import {
  child,
  isList,
  isObject,
  objectAt,
  sharedEnds,
  type Json,
  type JsonList,
  type JsonObject,
  type Path,
} from "../../xds/json.js";
import { payloadOf, payloadType } from "../../xds/payload.js";
import { fieldOf, type Schema } from "../../xds/schema.js";
import { nestedType } from "../../xds/walk.js";
import { anyType, hasOwnJsonForm } from "../../xds/well-known.js";
import { describeParseProblem } from "../wording/parse.js";
import type { Fault } from "./rule.js";
import { rules } from "./rules.js";

export interface InspectContext {
  readonly schema: Schema;
  readonly bootstrap: JsonObject | undefined;
  readonly budget: Budget;
}

type Memo = WeakMap<JsonObject | JsonList, readonly Fault[]>;

/** One for each bootstrap, since rules may read it. */
const memos = new WeakMap<JsonObject | Schema, Memo>();

const clean: readonly Fault[] = [];

const under = (prefix: Path, faults: readonly Fault[]): Fault[] =>
  faults.map((fault) => ({ ...fault, path: [...prefix, ...fault.path] }));

/**
 * All that Envoy has against one resource. Results are memoised by node, so only what is new is walked.
 * `previous`, an inspected resource that this one was edited from, spares a long list even the look-ups.
 */
export function inspect(
  resource: JsonObject,
  type: DescMessage,
  context: InspectContext,
  previous?: JsonObject,
): readonly Fault[] {
  const key = context.bootstrap ?? context.schema;
  const memo: Memo = memos.get(key) ?? new WeakMap();
  memos.set(key, memo);
  return new Inspection(context, memo).node(resource, type, previous);
}

class Inspection {
  constructor(
    private readonly context: InspectContext,
    private readonly memo: Memo,
  ) {}

  node(node: Json | undefined, message: DescMessage, previous: Json | undefined): readonly Fault[] {
    if (!isObject(node)) return clean;
    const known = this.memo.get(node);
    if (known) return known;
    const faults =
      message.typeName === anyType ? this.payload(node, objectAt(previous)) : this.message(node, message, previous);
    this.memo.set(node, faults.length > 0 ? faults : clean);
    return faults;
  }

  private message(node: JsonObject, message: DescMessage, previous: Json | undefined): Fault[] {
    const { schema, budget } = this.context;
    budget.spend();
    const faults: Fault[] = violationsOf(node, message, schema).map(({ path, field, demand }) => ({
      code: "PW201",
      path,
      cause: `in ${message.name}, ${field} ${demand}`,
      fix: "give it a value that meets this",
    }));
    rules[message.typeName]?.(node, {
      ...this.context,
      report: (code, path, cause, fix) => faults.push({ code, path, cause, fix }),
    });

    for (const key of Object.keys(node)) {
      const field = fieldOf(message, key);
      const nested = nestedType(field);
      if (!field || !nested) continue;
      const [value, old] = [node[key], child(previous, key)];
      const inner = isList(value)
        ? this.list(value, nested, old)
        : field.fieldKind === "map"
          ? Object.entries(objectAt(value) ?? {}).flatMap(([name, entry]) =>
              under([name], this.node(entry, nested, child(old, name))),
            )
          : this.node(value, nested, old);
      if (inner.length === 0) continue;
      for (const fault of under([key], inner))
        if (fault.code !== "PW201" || !isSkipped(field, schema)) faults.push(fault);
    }
    return faults;
  }

  private list(list: JsonList, message: DescMessage, previous: Json | undefined): readonly Fault[] {
    const known = this.memo.get(list);
    if (known) return known;
    const old = isList(previous) && this.memo.has(previous) ? previous : [];
    const { start, tail } = sharedEnds(list, old);
    const oldFaults = this.memo.get(old) ?? clean;
    const faults = oldFaults.filter(({ path }) => Number(path[0]) < start);
    for (let index = start; index < list.length - tail; index++) {
      for (const fault of under([index], this.node(list[index], message, old[index]))) faults.push(fault);
    }
    for (const fault of oldFaults) {
      const [index, ...rest] = fault.path;
      if (Number(index) >= old.length - tail)
        faults.push({ ...fault, path: [Number(index) + list.length - old.length, ...rest] });
    }
    this.memo.set(list, faults.length > 0 ? faults : clean);
    return faults;
  }

  private payload(any: JsonObject, previous: JsonObject | undefined): Fault[] {
    const { schema, budget } = this.context;
    const payload = payloadOf(any, schema, budget);
    if (payload?.error)
      return [
        {
          code: "PW202",
          path: [...payload.path, ...payload.error.path],
          ...describeParseProblem(payload.error, schema),
        },
      ];
    if (!payload?.body || hasOwnJsonForm(payload.message)) return [];
    const old =
      previous && payloadType(previous) === payloadType(any) ? payloadOf(previous, schema, budget)?.body : undefined;
    return under(payload.path, this.message(payload.body, payload.message, old));
  }
}

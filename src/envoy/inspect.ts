import type { DescField, DescMessage } from "@bufbuild/protobuf";
import { child, isList, isObject, objectAt, sharedEnds, stringAt } from "../lib/json.js";
import type { Json, JsonList, JsonObject, Path } from "../lib/json.js";
import { memoised, memoisedWith } from "../lib/memo.js";
import { quoted } from "../lib/text.js";
import { lacksType, type Build } from "../release/build.js";
import { eachChangedRoute } from "../traffic/walk.js";
import { isSkipped } from "../xds/constraints.js";
import { describeParseProblem } from "../xds/parse-wording.js";
import { payloadOf, payloadType } from "../xds/payload.js";
import { typeNameOf, typeUrl } from "../xds/resource.js";
import { fieldOf, type Schema } from "../xds/schema.js";
import { nestedType } from "../xds/walk.js";
import { anyType, hasOwnJsonForm, isTypedStruct } from "../xds/well-known.js";
import { withoutAbsent } from "./absent.js";
import { within } from "./compose.js";
import { isDumped } from "./dumped.js";
import { anyOf, type Reading } from "./lookup.js";
import { noting, outside, packed, standing, under, type InspectContext, type Note } from "./notes.js";
import type { Fault, RuleContext } from "./rule.js";
import { rulesOf } from "./rules.js";
import { slotOf } from "./slots.js";
import { validate } from "./validation.js";

export type { InspectContext };

type Memo = WeakMap<JsonObject | JsonList, readonly Note[]>;

/** One for each bootstrap, build and schema, since rules may read all three. */
const memosOf = memoised((_schema: Schema) => memoisedWith((_bootstrap: object, _build: Build): Memo => new WeakMap()));

const clean: readonly Note[] = [];

const memoFor = ({ schema, bootstrap, build }: InspectContext): Memo => memosOf(schema)(bootstrap ?? schema, build);

/** As `inspect`, with the clusters that the resource needs at load. */
export function notesOn(
  resource: JsonObject,
  type: DescMessage,
  context: InspectContext,
  previous?: JsonObject,
): readonly Note[] {
  return new Inspection(context, memoFor(context)).node(resource, type, previous);
}

/** About 20 ms of work. */
const routesPerSlice = 1000;

/** Inspects a table's new routes ahead of `inspect`, and yields between slices, so that a server can do other work. */
export function* inspectRoutes(table: JsonObject, context: InspectContext, previous?: JsonObject): Generator<void> {
  if (memoFor(context).has(table)) return;
  const routes: JsonObject[] = [];
  eachChangedRoute(table, previous, ({ node }) => routes.push(node));
  if (routes.length < routesPerSlice) return;
  const type = context.schema.message("envoy.config.route.v3.Route");
  for (const [index, route] of routes.entries()) {
    if (index % routesPerSlice === 0) yield;
    notesOn(route, type, context);
  }
}

/**
 * All that Envoy has against one resource. Results are memoised by node, so only what is new is walked.
 * `previous`, an inspected resource that this one was edited from, spares a long list even the look-ups.
 */
export function inspect(...args: Parameters<typeof notesOn>): readonly Fault[] {
  const [resource, type, { bootstrap }] = args;
  return notesOn(...args).filter(
    ({ cluster, stage, path }) =>
      cluster === undefined && (stage !== "dump" || isDumped(type.name, resource, path, bootstrap)),
  );
}

function checkPrintable(url: string, { schema, build, report }: RuleContext): void {
  const type = schema.find(url);
  const broken = "so it cannot print its config dump";
  if (!url.includes("/"))
    report("PW223", ["@type"], `Envoy needs a host in "@type", ${broken}`, `write ${typeUrl(url)}`);
  else if (type && lacksType(build, type))
    report(
      "PW223",
      ["@type"],
      `this build of Envoy lacks ${quoted(type.typeName)}, ${broken}`,
      "use an image that has it",
    );
}

class Inspection {
  constructor(
    private readonly context: InspectContext,
    private readonly memo: Memo,
  ) {}

  node(node: JsonObject, message: DescMessage, previous: Json | undefined): readonly Note[] {
    const known = this.memo.get(node);
    if (known) return known;
    const notes = message.typeName === anyType ? this.any(node, previous) : this.message(node, message, previous);
    this.memo.set(node, notes.length > 0 ? notes : clean);
    return notes;
  }

  private message(given: JsonObject, message: DescMessage, previous: Json | undefined): Note[] {
    this.context.budget.spend();
    const own: Note[] = [];
    const unread: Path[] = [];
    const validation = noting(own, "validation", this.context);
    const node = withoutAbsent(given, message, validation);
    validate(node, message, validation);
    rulesOf(this.context.build.stock)[message.typeName]?.(node, noting(own, "build", this.context, unread));
    const nested: Note[] = [];
    for (const key in node) {
      const field = typeof node[key] === "object" ? fieldOf(message, key) : undefined;
      const inner = field && nestedType(field) ? this.field(node, field, child(previous, key)) : clean;
      if (!field || inner.length === 0) continue;
      this.context.budget.spend(inner.length);
      const skipped = isSkipped(field, this.context.schema);
      for (const note of under([key], inner))
        if (!skipped || note.code !== "PW201" || note.stage !== "validation") nested.push(note);
    }
    return nested.length > 0 ? own.concat(outside(nested, unread)) : own;
  }

  private field(owner: JsonObject, field: DescField, old: Json | undefined): readonly Note[] {
    const value = owner[field.name];
    if (isList(value)) return this.list(value, old, (item, was) => this.value(item, field, owner, was));
    if (field.fieldKind !== "map") return this.value(value, field, owner, old);
    return Object.entries(objectAt(value) ?? {}).flatMap(([name, entry]) =>
      under([name], this.value(entry, field, owner, child(old, name))),
    );
  }

  private list(
    list: JsonList,
    previous: Json | undefined,
    inspectItem: (item: Json | undefined, old: Json | undefined) => readonly Note[],
  ): readonly Note[] {
    const known = this.memo.get(list);
    if (known) return known;
    const old = isList(previous) && this.memo.has(previous) ? previous : [];
    const { start, tail } = sharedEnds(list, old);
    const oldNotes = this.memo.get(old) ?? clean;
    const notes = oldNotes.filter(({ path }) => Number(path[0]) < start);
    for (let index = start; index < list.length - tail; index++)
      for (const note of under([index], inspectItem(list[index], old[index]))) notes.push(note);
    for (const note of oldNotes) {
      const [index, ...rest] = note.path;
      if (Number(index) >= old.length - tail)
        notes.push({ ...note, path: [Number(index) + list.length - old.length, ...rest] });
    }
    this.memo.set(list, notes.length > 0 ? notes : clean);
    return notes;
  }

  private value(value: Json | undefined, field: DescField, owner: JsonObject, old: Json | undefined): readonly Note[] {
    if (!isObject(value) || !field.message) return clean;
    const inner = this.node(value, field.message, old);
    const slot = slotOf(field);
    if (!slot) return inner;
    const own: Note[] = [];
    const reading = slot(value, owner, noting(own, "build", this.context));
    const any = anyOf(value);
    const placed = any ? under(any === value ? [] : ["typed_config"], this.inPlace(any, reading)) : [];
    return [...own, ...standing(inner, reading), ...placed];
  }

  /** What follows from the place of a payload rather than from its type. */
  private inPlace(any: JsonObject, { as, rule }: Reading): Note[] {
    const notes: Note[] = [];
    const context = noting(notes, "build", this.context);
    const converted = as === undefined ? any : convert(any, as);
    if (!converted) {
      const cause = `Envoy takes ${as} in this place, and this is ${payloadType(any)}`;
      context.report("PW204", ["@type"], cause, `use ${typeUrl(as ?? "")}`);
      return notes;
    }
    const payload = rule && payloadOf(converted, context.schema, context.budget);
    if (payload?.body) rule?.(payload.body, within(context, ...payload.path));
    return converted === any ? notes : [...notes, ...standing(this.any(converted, undefined), {})];
  }

  private any(any: JsonObject, previous: Json | undefined): Note[] {
    const { schema, budget } = this.context;
    const notes: Note[] = [];
    const url = stringAt(any, "@type");
    if (url) checkPrintable(url, noting(notes, "dump", this.context));
    const payload = payloadOf(any, schema, budget);
    if (!payload) return notes;
    const { report } = within(noting(notes, "build", this.context), ...payload.path);
    for (const error of payload.error ? [payload.error] : payload.dropped) {
      const { cause, fix } = describeParseProblem(error, schema);
      report(payload.error ? "PW202" : "PW226", error.path, cause, fix);
    }
    if (!payload.body || hasOwnJsonForm(payload.message)) return notes;
    const succeeds = isObject(previous) && payloadType(previous) === payloadType(any);
    const old = succeeds ? payloadOf(previous, schema, budget)?.body : undefined;
    const inner = this.message(payload.body, payload.message, old).map(packed);
    // A dump prints a TypedStruct as it came, so a type in it matters only once it is converted.
    const isStruct = payload.body !== any;
    const staged = inner.map((note): Note => (isStruct && note.stage === "dump" ? { ...note, stage: "build" } : note));
    return [...notes, ...under(payload.path, staged)];
  }
}

/** Envoy reads a TypedStruct as whatever type it wants, and does not unpack an empty payload at all. */
function convert(any: JsonObject, type: string): JsonObject | undefined {
  if (isTypedStruct(typeNameOf(stringAt(any, "@type") ?? ""))) return { ...any, type_url: typeUrl(type) };
  return Object.keys(any).length === 1 ? { "@type": typeUrl(type) } : undefined;
}

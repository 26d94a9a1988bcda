import { toPointer, type Path } from "../lib/json.js";
import { deferred } from "./deferred.js";
import type { Reading } from "./lookup.js";
import type { Fault, RuleContext } from "./rule.js";

/** When Envoy comes upon a fault, which decides whether it does at all in a value that it does not build. */
export type Stage = "validation" | "payload-validation" | "build" | "dump";

/** A fault as the walk holds it. One with a `cluster` stands only if that cluster is missing. */
export interface Note extends Fault {
  readonly stage: Stage;
  readonly cluster?: string;
}

export type InspectContext = Pick<RuleContext, "schema" | "build" | "bootstrap" | "budget">;

/** A context whose reports go into `notes`, and whose unread values go into `unread`. */
export const noting = (notes: Note[], stage: Stage, context: InspectContext, unread?: Path[]): RuleContext => ({
  schema: context.schema,
  build: context.build,
  bootstrap: context.bootstrap,
  budget: context.budget,
  // A constraint is on the field that it names, and a rule may have read all of its message.
  report: (code, path, cause, fix, ifLast) =>
    notes.push({ code, path, cause, fix, stage, ifLast, depth: stage === "validation" ? 0 : path.length }),
  needCluster: (path, cluster) => notes.push({ code: "PW222", path, cause: "", fix: "", stage, cluster }),
  unread: (...path) => unread?.push(path),
});

const standsUnread = ({ stage }: Note): boolean => stage === "validation" || stage === "dump";

export function outside(notes: readonly Note[], unread: readonly Path[]): readonly Note[] {
  if (unread.length === 0) return notes;
  const pointers = new Set(unread.map(toPointer));
  const isUnread = (path: Path): boolean => path.some((_, end) => pointers.has(toPointer(path.slice(0, end + 1))));
  return notes.filter((note) => standsUnread(note) || !isUnread(note.path));
}

export const under = (prefix: Path, notes: readonly Note[]): Note[] =>
  notes.map((note) => ({ ...note, path: [...prefix, ...note.path] }));

/** Validation stops at an Any. What is inside is validated only by whatever unpacks it. */
export const packed = (note: Note): Note => {
  if (note.stage === "validation") return { ...note, stage: "payload-validation" };
  return note.stage === "payload-validation" ? { ...note, stage: "build" } : note;
};

/** The notes on a value that still stand, given how Envoy reads it. */
export function standing(notes: readonly Note[], reading: Reading): Note[] {
  return notes.flatMap((note) => {
    if (standsUnread(note)) return note;
    if (reading.unread || reading.as) return [];
    if (reading.unvalidated && note.stage === "payload-validation")
      return note.code === "PW209" ? { ...deferred(note, "the extension reads it"), stage: "build" } : [];
    if (reading.after && note.cluster !== undefined) return [];
    return { ...(reading.after ? deferred(note, reading.after) : note), stage: "build" };
  });
}

import { safeName } from "../../adapters/files/disk.js";
import type { KubeObject } from "../../kube/object.js";
import { stringAt, type JsonObject } from "../../lib/json.js";
import { clip } from "../../lib/text.js";
import { referenceTo, source } from "./report.js";

export const events = { apiVersion: "v1", plural: "events" };

/** The results that are worth an Event. */
export const problemsIn = (results: readonly JsonObject[]): JsonObject[] =>
  results.filter(({ result, category }) => result !== "pass" && category !== "advice");

function wordsFor(problems: readonly JsonObject[]): { type: string; reason: string; message: string } {
  if (problems.length === 0)
    return { type: "Normal", reason: "AuditPassed", message: "The earlier findings no longer apply" };
  const lines = problems.map((problem) => `[${stringAt(problem, "policy")}] ${stringAt(problem, "message")}`);
  const failed = problems.some(({ result }) => result === "fail");
  return { type: "Warning", reason: failed ? "AuditFailed" : "AuditWarning", message: clip(lines.join(" | "), 1000) };
}

/** Its name follows from what it says, so a new leader that says the same again is refused as a duplicate. */
export function eventOn(object: KubeObject, problems: readonly JsonObject[], now: number): KubeObject {
  const { name, namespace = "", uid } = object.metadata;
  const words = wordsFor(problems);
  const time = new Date(now).toISOString();
  return {
    apiVersion: events.apiVersion,
    kind: "Event",
    metadata: { name: safeName(`${name} ${uid} ${words.message}`), namespace },
    involvedObject: { ...referenceTo(object), namespace },
    ...words,
    source: { component: source },
    firstTimestamp: time,
    lastTimestamp: time,
    count: 1,
  };
}

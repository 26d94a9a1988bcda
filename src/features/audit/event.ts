import { safeName } from "../../adapters/files/disk.js";
import type { KubeObject } from "../../kube/object.js";
import { stringAt, type JsonObject } from "../../lib/json.js";
import { clip } from "../../lib/text.js";
import { referenceTo, source } from "./report.js";

export const events = { apiVersion: "v1", plural: "events" };

/** The results that are worth an Event. */
export const troublesIn = (results: readonly JsonObject[]): JsonObject[] =>
  results.filter(({ result, category }) => result !== "pass" && category !== "advice");

function wordsFor(troubles: readonly JsonObject[]): { type: string; reason: string; message: string } {
  if (troubles.length === 0)
    return { type: "Normal", reason: "AuditPassed", message: "The earlier findings no longer apply" };
  const lines = troubles.map((trouble) => `[${stringAt(trouble, "policy")}] ${stringAt(trouble, "message")}`);
  const failed = troubles.some(({ result }) => result === "fail");
  return { type: "Warning", reason: failed ? "AuditFailed" : "AuditWarning", message: clip(lines.join(" | "), 1000) };
}

/** Its name follows from what it says, so a new leader that says the same again is refused as a duplicate. */
export function eventOn(object: KubeObject, troubles: readonly JsonObject[], now: number): KubeObject {
  const { name, namespace = "", uid } = object.metadata;
  const words = wordsFor(troubles);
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

import { setTimeout as sleep } from "node:timers/promises";
import { stringAt, type Json } from "../../../lib/json.js";

/** Gives the lines that the twin has logged, at least from this time on. It may lag a moment behind. */
export type LogReader = (since: Date, signal: AbortSignal) => Promise<readonly string[]>;

/** The messages with which Envoy Gateway gives up on a gateway (internal/gatewayapi/runner and internal/xds/runner). */
const givingUp =
  /^(unable to validate xds ir|skipped publishing xds resources|failed to generate a snapshot|observed a panic)/i;

function parsed(line: string): Json {
  try {
    return JSON.parse(line) as Json;
  } catch {
    return null;
  }
}

/** The function in which a panic began, which names the feature. */
const panicSite = (stack: string): string | undefined =>
  /^panic\(.*?^github\.com\/envoyproxy\/gateway\/\S*?([\w.()*]+)\(/ms.exec(stack)?.[1];

/** Why Envoy Gateway published no config, if it has said so since that time. */
export function stopReasonIn(lines: readonly string[], since: Date): string | undefined {
  for (const entry of lines.map(parsed)) {
    const [message = "", time = "", error = stringAt(entry, "panic") ?? ""] = ["msg", "ts", "error"].map((key) =>
      stringAt(entry, key),
    );
    if (!givingUp.test(message) || !(new Date(time) >= since)) continue;
    // Since v1.10 a worker passes its panic on, with its own stack in the text.
    const [cause = "", workerStack] = error.split(/\ngoroutine \d+ /);
    const site = panicSite(workerStack ?? stringAt(entry, "stackTrace") ?? stringAt(entry, "stacktrace") ?? "");
    return [message, cause && `: ${cause.replace(/\s*\n\s*/g, "; ")}`, site && ` in ${site}`].join("");
  }
  return undefined;
}

/** A CRD can allow a value that Envoy Gateway's type for it cannot hold. Its watch of that whole kind then fails. */
export function decodeErrorIn(lines: readonly string[], since: Date): string | undefined {
  for (const entry of lines.map(parsed)) {
    const [, kind, cause] = /^failed to list \*\w+\.(\w+): (?:json: )?(.*)/s.exec(stringAt(entry, "error") ?? "") ?? [];
    if (!cause || !/unmarshal|pars|quantit|duration/.test(cause) || !(new Date(stringAt(entry, "ts") ?? "") >= since))
      continue;
    return `it cannot read an object of the kind ${kind}, and then reads none of them: ${cause.replace(/Go struct field \w+\.items\./, "")}`;
  }
  return undefined;
}

const firstPollMs = 20;
const lastPollMs = 200;

/** Reads the log until `find` gives a text, or the signal fires. */
export async function awaitLogged(
  readLog: LogReader | undefined,
  find: (lines: readonly string[], since: Date) => string | undefined,
  since: Date,
  signal: AbortSignal,
): Promise<string | undefined> {
  for (let wait = firstPollMs; readLog && !signal.aborted; wait = Math.min(2 * wait, lastPollMs)) {
    const lines = await readLog(since, signal).catch(() => undefined);
    const found = lines && find(lines, since);
    if (found || !lines) return found;
    await sleep(wait);
  }
  return undefined;
}

import { pino, type Logger } from "pino";
import { without, type JsonObject } from "../lib/json.js";
import { tell } from "./notes.js";

function inWords(line: string): void {
  const record = JSON.parse(line) as JsonObject & { readonly msg?: string };
  const details = Object.entries(without(record, "level", "msg")).map(
    ([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  tell(`${record.msg ?? ""}${details.length > 0 ? ` (${details.join("; ")})` : ""}`);
}

/** For a command that prints a result: only warnings and errors are logged, as text on standard error. */
export const commandLog: Logger = pino({ level: "warn", base: undefined, timestamp: false }, { write: inWords });

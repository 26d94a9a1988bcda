import { readFileSync } from "node:fs";
import { messageOf } from "../../lib/errors.js";

/** Input that cannot be used. The message names the file and the cause. */
export class InputError extends Error {}

export const labelOf = (file: string): string => (file === "-" ? "standard input" : file);

/** UTF-8, less any byte order mark. `-` is standard input. */
export function readText(file: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file === "-" ? 0 : file));
  } catch (cause) {
    throw new InputError(`${labelOf(file)}: ${messageOf(cause)}`, { cause });
  }
}

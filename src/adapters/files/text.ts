import { readFileSync } from "node:fs";
import { messageOf } from "../../lib/errors.js";

/** Input that cannot be used. The message names the file and the cause. */
export class InputError extends Error {}

export const labelOf = (file: string): string => (file === "-" ? "standard input" : file);

/** Turns any failure into an InputError that names the file. */
export function naming<T>(file: string, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    throw new InputError(`${labelOf(file)}: ${messageOf(cause)}`, { cause });
  }
}

/** UTF-8, less any byte order mark. */
export const decodeText = (bytes: Buffer, file: string): string =>
  naming(file, () => new TextDecoder("utf-8", { fatal: true }).decode(bytes));

/** `-` is standard input. */
export const readText = (file: string): string =>
  decodeText(
    naming(file, () => readFileSync(file === "-" ? 0 : file)),
    file,
  );

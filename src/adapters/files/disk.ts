import { createHash } from "node:crypto";

/** Whether a system call failed with this code, such as `ENOENT`. */
export const hasCode = (error: unknown, code: string): boolean =>
  error instanceof Error && "code" in error && error.code === code;

/** Undefined where there is no such file. */
export const unlessMissing = <T>(answer: Promise<T>): Promise<T | undefined> =>
  answer.catch((error: unknown) => {
    if (hasCode(error, "ENOENT")) return undefined;
    throw error;
  });

/** Stands for any text in a file name, an object name or a label value. It is readable, and differs for each text. */
export function safeName(text: string): string {
  const readable = (text.toLowerCase().match(/[a-z0-9]+/g) ?? ["x"]).join("-").slice(0, 40);
  return `${readable}-${createHash("sha256").update(text).digest("hex").slice(0, 16)}`;
}

import { randomUUID } from "node:crypto";
import {
  accessSync,
  chmodSync,
  constants,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { filesAt, parseManifests, type Manifest } from "../../adapters/files/manifests.js";
import { InputError, readText } from "../../adapters/files/text.js";
import { messageOf } from "../../lib/errors.js";

export interface ManifestFile {
  readonly file: string;
  readonly text: string;
  readonly manifests: readonly Manifest[];
}

/** Each file once, however often it is named. */
export function readManifestFiles(paths: readonly string[], namespace?: string): ManifestFile[] {
  const files = [...new Set(paths.flatMap(filesAt))];
  return files.map((file) => {
    const text = readText(file);
    return { file, text, manifests: parseManifests(text, file, namespace, { skipOthers: !paths.includes(file) }) };
  });
}

const byteOrderMark = "\uFEFF";

/** Replaces a file whole or not at all, and never over somebody else's edit. A link is followed, and the mode kept. */
export function replaceFile({ file, text }: ManifestFile, revised: string): void {
  let draft: string | undefined;
  try {
    const target = realpathSync(file);
    accessSync(target, constants.W_OK);
    const current = readFileSync(target, "utf8");
    const mark = current.startsWith(byteOrderMark) ? byteOrderMark : "";
    if (current === mark + revised) return;
    if (current !== mark + text) throw new Error("it changed while it was being fixed");
    draft = join(dirname(target), `.${basename(target).slice(0, 100)}.${randomUUID()}`);
    writeFileSync(draft, mark + revised, { flag: "wx", mode: 0o600, flush: true });
    chmodSync(draft, statSync(target).mode);
    renameSync(draft, target);
  } catch (cause) {
    if (draft) rmSync(draft, { force: true });
    throw new InputError(`${file} was left as it is: ${messageOf(cause)}`, {
      cause,
    });
  }
}

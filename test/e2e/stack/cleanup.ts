import { mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

const pending = new Set<() => Promise<void>>();

/** Has `stopAll` run `stop`. The function returned runs it earlier instead. */
export function stoppable(stop: () => unknown) {
  const once = async () => {
    if (pending.delete(once)) await stop();
  };
  pending.add(once);
  return once;
}

/** Ends every program and server of the stack, the newest first, and removes their files. */
export async function stopAll() {
  for (const stop of [...pending].reverse()) await stop();
}

export function scratchDirectory(name: string) {
  const directory = mkdtempSync(join(tmpdir(), `patchwarden-${name}-`));
  stoppable(() => rm(directory, { recursive: true, force: true }));
  return directory;
}

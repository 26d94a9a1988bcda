import { randomUUID } from "node:crypto";
import { lstat, mkdir, readFile, readlink, rename, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { unlessMissing } from "../../adapters/files/disk.js";
import type { Json } from "../../lib/json.js";

/** The link that leads to the files in use. Renaming a new link over it swaps them all at once. */
export const current = "current";

export const bootstrapFile = "bootstrap.json";

const generationName = /^generation-[0-9a-f-]{36}$/;

/** The names in `directory` that an export would replace, and did not make. */
export async function foreignEntries(directory: string): Promise<string[]> {
  const foreign: string[] = [];
  for (const name of [current, bootstrapFile]) {
    const entry = await unlessMissing(lstat(join(directory, name)));
    if (entry && !entry.isSymbolicLink()) foreign.push(join(directory, name));
  }
  return foreign;
}

/** A file of the export that is in use, if there is one. */
export async function readExported(directory: string, name: string): Promise<Json | undefined> {
  const path = join(directory, current, name);
  const text = await unlessMissing(readFile(path, "utf8"));
  try {
    return text === undefined ? undefined : (JSON.parse(text) as Json);
  } catch (cause) {
    throw new Error(`${path} is not JSON, so what Envoy runs is unknown: delete it to export anyway`, { cause });
  }
}

/** Writes `files` into a new folder, and only then points `current` at it. */
export async function swapIn(directory: string, files: ReadonlyMap<string, Json>): Promise<void> {
  const generation = `generation-${randomUUID()}`;
  const folder = join(directory, generation);
  const replaced = await unlessMissing(readlink(join(directory, current)));
  await mkdir(folder, { recursive: true });
  try {
    for (const [name, content] of files) {
      await writeFile(join(folder, name), `${JSON.stringify(content, null, 2)}\n`, { flush: true });
    }
    await symlink(generation, join(folder, current));
    await rename(join(folder, current), join(directory, current));
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    throw error;
  }
  const bootstrap = join(directory, bootstrapFile);
  if (!(await unlessMissing(lstat(bootstrap)))) await symlink(join(current, bootstrapFile), bootstrap);
  if (replaced && generationName.test(replaced)) await rm(join(directory, replaced), { recursive: true, force: true });
}

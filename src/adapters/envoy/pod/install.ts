import { copyFileSync, mkdirSync } from "node:fs";
import { basename, isAbsolute, join } from "node:path";

/**
 * Copies this Node, its libraries and `script` into a volume, from which they start in any image of the same
 * architecture: `FOLDER/ld.so --library-path FOLDER/lib FOLDER/node FOLDER/runner.mjs`. Envoy's has no shell and no Node.
 */
export function installRunner(script: string, folder: string): void {
  const { sharedObjects } = process.report.getReport() as { sharedObjects: string[] };
  mkdirSync(join(folder, "lib"), { recursive: true });
  for (const library of sharedObjects.filter(isAbsolute)) {
    const name = basename(library);
    copyFileSync(library, join(folder, /^ld(64)?[-.]/.test(name) ? "ld.so" : join("lib", name)));
  }
  copyFileSync(process.execPath, join(folder, "node"));
  copyFileSync(script, join(folder, "runner.mjs"));
}

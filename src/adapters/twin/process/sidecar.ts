import { rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { settingsFile, type Host } from "./host.js";
import type { LogReader } from "./log.js";

/** A container of the same pod, which has `directory` mounted at /certs. The kubelet starts and ends it. */
export function sidecarHost(directory: string, readLog?: LogReader): Host {
  return {
    endpoint: (port) => ({ host: "127.0.0.1", port }),
    // Envoy Gateway starts all its parts anew when its settings file changes, so that file goes last.
    async launch({ files: { [settingsFile]: settings = "", ...others } }) {
      for (const [name, content] of [...Object.entries(others), [settingsFile, settings] as const]) {
        const draft = join(directory, `.${name}`);
        await writeFile(draft, content, { mode: 0o644 });
        await rename(draft, join(directory, name));
      }
      return () => Promise.resolve();
    },
    readLog,
    close: () => Promise.resolve(),
  };
}

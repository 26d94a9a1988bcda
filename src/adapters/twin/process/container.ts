import { once } from "node:events";
import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { join } from "node:path";
import { executable, tiedToUs } from "../../confinement.js";
import type { Log } from "../options.js";
import { settingsFile, type Host } from "./host.js";
import { runner } from "./runner.js";

const certs = "/certs";

/** Shows that the files beside it were left by a twin that was killed, and are nobody's real keys. */
const marker = ".patchwarden-twin";

/** Envoy Gateway's ports and folders are fixed. The kernel frees an abstract socket however its owner ends. */
async function takeTurn(): Promise<() => void> {
  const lock = createServer().unref();
  await once(lock.listen("\0patchwarden-twin"), "listening").catch((cause: unknown) => {
    throw new Error(
      "a twin already runs in this container, which has ports for only one. Run one command at a time; " +
        "`upgrade` runs two twins, and so needs user namespaces",
      { cause },
    );
  });
  return () => void lock.close();
}

/** Runs the binary as it is, on the network and file system of the container that we are in. */
export async function containerHost(binaryPath: string, log: Log): Promise<Host> {
  const binary = await executable(binaryPath, "envoy-gateway");
  const { start, ...observers } = runner(binary, log, "It needs setpriv, from util-linux");
  const release = await takeTurn();
  const written = new Set<string>();
  return {
    ...observers,
    endpoint: (port) => ({ host: "127.0.0.1", port }),
    async launch(launch) {
      const foreign = Object.keys(launch.files).find((name) => existsSync(join(certs, name)));
      if (foreign && !existsSync(join(certs, marker)))
        throw new Error(`the twin needs ${join(certs, foreign)} for itself, and that is somebody's file`);
      for (const [name, content] of Object.entries({ [marker]: "", ...launch.files })) {
        await writeFile(join(certs, name), content, { mode: 0o600 }).catch((cause: unknown) => {
          throw new Error(`the twin needs a folder ${certs} that it can write to, as the image for CI has`, { cause });
        });
        written.add(name);
      }
      return start("setpriv", tiedToUs([binary, "server", `--config-path=${join(certs, settingsFile)}`]), launch);
    },
    async close() {
      for (const name of [...written].reverse()) await rm(join(certs, name), { force: true });
      release();
    },
  };
}

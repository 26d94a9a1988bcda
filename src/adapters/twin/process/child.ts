import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { containerHint, executable, inNamespaces } from "../../confinement.js";
import { packageFile } from "../../package.js";
import { ports } from "../addresses.js";
import type { Log } from "../options.js";
import type { Host } from "./host.js";
import { runner } from "./runner.js";

const relayScript = fileURLToPath(packageFile("src/adapters/twin/data/relay.js"));

const needs = `It needs Linux with unshare, mount, ip and unprivileged user namespaces. ${containerHint}`;

/** Runs the binary in namespaces of its own: it needs no root, sees only loopback, and can share a machine with others. */
export async function childHost(binaryPath: string, log: Log): Promise<Host> {
  const binary = await executable(binaryPath, "envoy-gateway");
  const directory = await mkdtemp(join(tmpdir(), "patchwarden-twin-"));
  const socket = (port: number): string => join(directory, `${port}.sock`);
  const { start, ...observers } = runner(binary, log, needs);
  return {
    ...observers,
    endpoint: (port) => ({ path: socket(port) }),
    async launch(launch) {
      const { files, served } = launch;
      await mkdir(join(directory, "certs"), { recursive: true });
      for (const [name, content] of Object.entries(files)) await writeFile(join(directory, "certs", name), content);
      const plan = { binary, directory, served, called: [ports.xds, ports.admin, ports.metrics] };
      return start("unshare", inNamespaces([process.execPath, relayScript, JSON.stringify(plan)]), launch);
    },
    close: () => rm(directory, { recursive: true, force: true }),
  };
}

import { spawn } from "node:child_process";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { executable, inNamespaces, toolPath } from "../../confinement.js";
import { packageFile } from "../../package.js";
import { ports } from "../addresses.js";
import type { Log } from "../options.js";
import { moduleVersionOf } from "./build-info.js";
import type { Host } from "./host.js";

const relayScript = fileURLToPath(packageFile("src/adapters/twin/data/relay.js"));

const keptLines = 200;

/** Runs the binary in namespaces of its own: it needs no root, sees only loopback, and can share a machine with others. */
export async function childHost(binaryPath: string, log: Log): Promise<Host> {
  const binary = await executable(binaryPath, "envoy-gateway");
  const directory = await mkdtemp(join(tmpdir(), "patchwarden-twin-"));
  const socket = (port: number): string => join(directory, `${port}.sock`);
  let version: Promise<string | undefined> | undefined;
  let lines: string[] = [];
  return {
    endpoint: (port) => ({ path: socket(port) }),
    async launch({ files, controllerNamespace, served, onExit }) {
      await mkdir(join(directory, "certs"), { recursive: true });
      for (const [name, content] of Object.entries(files)) await writeFile(join(directory, "certs", name), content);
      const plan = { binary, directory, served, called: [ports.xds, ports.admin, ports.metrics] };
      const child = spawn("unshare", inNamespaces([process.execPath, relayScript, JSON.stringify(plan)]), {
        // A signal to our process group is ours to handle: reviews in flight still need the twin.
        detached: true,
        env: {
          PATH: toolPath(),
          // Without one, Envoy Gateway looks up its user, fails, and exits without a word.
          HOME: "/tmp",
          KUBECONFIG: "/certs/kubeconfig",
          ENVOY_GATEWAY_NAMESPACE: controllerNamespace,
          KUBERNETES_CLUSTER_DOMAIN: process.env.KUBERNETES_CLUSTER_DOMAIN,
          GOGC: "300",
        },
      });
      let firstError = "";
      createInterface(child.stdout).on("line", (line) => {
        if (lines.push(line) > 2 * keptLines) lines = lines.slice(-keptLines);
        log.debug({ line }, "the twin logged");
      });
      createInterface(child.stderr).on("line", (line) => {
        firstError ||= line;
        log.debug({ line }, "the twin logged");
      });
      child.on("error", (error) => (firstError = `${error.message}; it needs Linux with unshare, mount and ip`));
      const ended = new Promise<void>((resolve) => child.on("close", () => resolve()));
      void ended.then(() => onExit(firstError ? `it exited: ${firstError}` : "it exited"));
      return () => {
        child.kill("SIGKILL");
        return ended;
      };
    },
    readLog: () => Promise.resolve(lines),
    version: () => (version ??= moduleVersionOf(binary)),
    close: () => rm(directory, { recursive: true, force: true }),
  };
}

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { toolPath } from "../../confinement.js";
import type { Log } from "../options.js";
import { moduleVersionOf } from "./build-info.js";
import type { Host, Launch } from "./host.js";

const keptLines = 200;

export interface Runner extends Pick<Host, "readLog" | "version"> {
  /** Runs a command that leads to the binary. The function returned ends it. */
  readonly start: (command: string, args: readonly string[], launch: Launch) => () => Promise<void>;
}

/** Starts Envoy Gateway as our child, with none of our environment, and keeps its log. `needs` is said if `command` fails. */
export function runner(binary: string, log: Log, needs: string): Runner {
  let version: Promise<string | undefined> | undefined;
  let lines: string[] = [];
  return {
    start(command, args, { controllerNamespace, onExit }) {
      const child = spawn(command, args, {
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
        firstError ||= line.startsWith(`${command}: `) ? `${line}. ${needs}` : line;
        log.debug({ line }, "the twin logged");
      });
      child.on("error", (error) => (firstError = `${error.message}. ${needs}`));
      const ended = new Promise<void>((resolve) => child.on("close", () => resolve()));
      void ended.then(() => onExit(firstError ? `it exited: ${firstError}` : "it exited"));
      return () => {
        child.kill("SIGKILL");
        return ended;
      };
    },
    readLog: () => Promise.resolve(lines),
    version: () => (version ??= moduleVersionOf(binary)),
  };
}

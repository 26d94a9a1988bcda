import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { scratchDirectory, stoppable } from "./cleanup.js";
import { eventually, Hopeless } from "./eventually.js";

interface Options {
  env?: Record<string, string | undefined>;
  input?: string;
}

// The kernel ends the child when this process dies, even if no cleanup gets to run.
const bound = (command: string[]) => ["--pdeathsig", "KILL", ...command];

/** Runs a command to its end. A non-zero exit code is a result, not an error. */
export async function run(command: string[], { env, input }: Options = {}) {
  const child = spawn("setpriv", bound(command), { env: { ...process.env, ...env } });
  const result = { stdout: "", stderr: "" };
  child.stdout.setEncoding("utf8").on("data", (text) => (result.stdout += text));
  child.stderr.setEncoding("utf8").on("data", (text) => (result.stderr += text));
  // A command may exit without reading its input.
  child.stdin.on("error", () => {}).end(input);
  const [code] = await once(child, "close");
  return { code: code as number | null, ...result };
}

export function succeeded<T extends { code: number | null; stderr: string }>(result: T) {
  if (result.code !== 0) throw new Error(`exit code ${result.code}: ${result.stderr}`);
  return result;
}

/** Starts a server, which runs until it is stopped. */
export function launch(name: string, command: string[], { env }: Pick<Options, "env"> = {}) {
  // A file, because Envoy opens /dev/stdout, which fails on the socket that Node calls a pipe.
  const logFile = join(scratchDirectory("log"), "output");
  const log = openSync(logFile, "a");
  const child = spawn("setpriv", bound(command), { env: { ...process.env, ...env }, stdio: ["ignore", log, log] });
  closeSync(log);
  const exited = once(child, "exit");
  const output = () => readFileSync(logFile, "utf8");
  const running = () => child.exitCode === null && child.signalCode === null;
  const lastWords = () => `Its output ends:\n${output().slice(-4000)}`;
  const kill = async (signal: NodeJS.Signals) => {
    child.kill(signal);
    const [code] = await exited;
    return code as number | null;
  };
  return {
    pid: child.pid!,
    running,
    /** Standard output and error, interleaved. */
    output,
    /** Sends a signal, waits for the program to exit, and gives its exit code. */
    kill,
    stop: stoppable(() => kill("SIGKILL")),
    /** `eventually`, but it gives up when the program exits, and shows the program's output. */
    async until<T>(attempt: () => T | Promise<T>, timeout = 180_000) {
      const whileRunning = () => {
        if (!running()) throw new Hopeless("it exited");
        return attempt();
      };
      return eventually(whileRunning, { timeout, interval: 50 }).catch((cause) => {
        throw new Error(`waiting for ${name}: ${cause.message}. ${lastWords()}`, { cause });
      });
    },
  };
}

export type Program = ReturnType<typeof launch>;

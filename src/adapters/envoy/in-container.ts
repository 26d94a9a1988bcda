import { spawn } from "node:child_process";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { tiedToUs, toolPath } from "../confinement.js";
import { cutShort, keepEnds, limitsOf } from "./limits.js";
import type { Enclosure, Ending, Job, Sandbox } from "./sandbox.js";

type Failure = (cause: string) => Error;

function killGroup(pid: number | undefined): void {
  try {
    if (pid) process.kill(-pid, "SIGKILL");
  } catch {
    // It has no member left.
  }
}

async function runIn(folder: string, binary: string, job: Job, failure: Failure): Promise<Ending> {
  for (const [name, content] of Object.entries(job.files ?? {})) {
    // The inner join keeps a name with ".." inside the folder.
    const file = join(folder, join("/", name));
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, content);
  }
  const { memoryBytes, outputBytes } = limitsOf(job);
  const command = ["prlimit", "--core=0", `--data=${memoryBytes}`, "env", "-i", binary, ...job.args];
  const child = spawn("setpriv", tiedToUs(command), {
    // In a process group of its own, what a script starts can be ended with it.
    detached: true,
    cwd: folder,
    env: { PATH: toolPath(), LC_ALL: "C" },
    stdio: ["ignore", "pipe", "pipe"],
  });
  let unstarted = "";
  child.on("error", (error) => (unstarted = error.message)).on("exit", () => killGroup(child.pid));
  const [stdout, stderr] = [keepEnds(child.stdout, () => outputBytes), keepEnds(child.stderr, () => outputBytes)];
  const ended = new Promise<number | null>((resolve) => child.on("close", resolve));
  const why = await cutShort(job, ended, () => {
    killGroup(child.pid);
    // A process that has left the group may hold these open.
    for (const stream of [child.stdout, child.stderr]) stream.destroy();
  });
  const [code, output] = [await ended, { stdout: stdout(), stderr: stderr() }];
  if (why || code === null) return { kind: why ?? "crashed", ...output };
  if (unstarted || code === 126 || code === 127)
    throw failure(`Envoy could not be started with setpriv and prlimit: ${unstarted || output.stderr.trim()}`);
  return { kind: "exited", code, ...output };
}

function enclose(binary: string, failure: Failure): Enclosure {
  const closing = new AbortController();
  let running: Promise<unknown> | undefined;
  async function run(job: Job): Promise<Ending> {
    const signal = job.signal ? AbortSignal.any([job.signal, closing.signal]) : closing.signal;
    const folder = await mkdtemp(join(tmpdir(), "patchwarden-envoy-"));
    return runIn(folder, binary, { ...job, signal }, failure).finally(() =>
      rm(folder, { recursive: true, force: true }),
    );
  }
  return {
    run: (job) => (running = run(job)),
    async close() {
      closing.abort();
      await running?.catch(() => undefined);
    },
  };
}

/** Runs Envoy with the same limits and no environment, but with all the files and network that the container has. */
export const inContainer = (binary: string, failure: Failure): Sandbox => ({
  enclose: () => Promise.resolve(enclose(binary, failure)),
  run: (job) => enclose(binary, failure).run(job),
});

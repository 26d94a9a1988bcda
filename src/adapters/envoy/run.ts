import { spawn, type ChildProcess } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** How one run of Envoy ended. */
export interface Exit {
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs Envoy to its end in a folder that holds `files`, and kills it when `signal` fires. Rejects if it cannot start. */
export type RunEnvoy = (
  args: readonly string[],
  files: Readonly<Record<string, string>>,
  signal: AbortSignal,
) => Promise<Exit>;

/** Envoy's errors can quote the whole config. */
const keptCharacters = 1 << 20;

export function exitOf(child: ChildProcess, abort: AbortSignal): Promise<Exit> {
  return new Promise((resolve, reject) => {
    const output = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"] as const)
      child[stream]?.setEncoding("utf8").on("data", (text: string) => {
        if (output[stream].length < keptCharacters) output[stream] += text;
      });
    const kill = (): void => void child.kill("SIGKILL");
    abort.addEventListener("abort", kill);
    if (abort.aborted) kill();
    child.on("error", reject).on("close", (code, signal) => {
      abort.removeEventListener("abort", kill);
      resolve({ code, signal, ...output });
    });
  });
}

/** Confines nothing, so it is only for a process that is itself confined, such as one in a pod of its own. */
export const runDirectly =
  (binary: string): RunEnvoy =>
  async (args, files, signal) => {
    const cwd = await mkdtemp(join(tmpdir(), "patchwarden-envoy-"));
    try {
      for (const [name, content] of Object.entries(files)) await writeFile(join(cwd, name), content);
      return await exitOf(spawn(binary, args, { cwd, env: {}, stdio: ["ignore", "pipe", "pipe"] }), signal);
    } finally {
      await rm(cwd, { recursive: true, force: true });
    }
  };

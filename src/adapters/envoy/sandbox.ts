import { spawn } from "node:child_process";
import { release } from "node:os";
import { containerHint, executable, inNamespaces, isContainerConfinement, tiedToUs, toolPath } from "../confinement.js";
import { inContainer } from "./in-container.js";
import { cutShort, defaults, keepEnds, limitsOf } from "./limits.js";
import { fillRoot, mountTable, rootFor, workFolder, type Root } from "./root.js";

export interface Limits {
  readonly timeoutMs: number;
  /** Of Envoy's heap and stacks. It aborts when it needs more. */
  readonly memoryBytes: number;
  /** How much is kept of each output stream: half from its start, and half from its end. */
  readonly outputBytes: number;
}

export interface Job extends Partial<Limits> {
  readonly args: readonly string[];
  /** By their path from Envoy's working directory, which is how `args` and the config must name them. */
  readonly files?: Readonly<Record<string, string | Uint8Array>>;
  readonly signal?: AbortSignal;
}

export interface Ending {
  /** `crashed` is by a signal of its own, as after an abort. `stopped` is by the job's signal. */
  readonly kind: "exited" | "crashed" | "timeout" | "stopped";
  /** Only where it exited. */
  readonly code?: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** Namespaces and an empty root, for one run of Envoy. */
export interface Enclosure {
  /** A process in the namespaces, for `nsenter`. There is none where the container is the confinement. */
  readonly pid?: number;
  /** Rejects with SandboxError if Envoy could not be started. */
  run(job: Job): Promise<Ending>;
  /** Ends all that runs in there. `run` does so by itself. */
  close(): Promise<void>;
}

export interface Sandbox {
  run(job: Job): Promise<Ending>;
  /** For a caller that has to reach into the network before Envoy starts. */
  enclose(): Promise<Enclosure>;
}

/** Envoy could not be confined, and so was not run. It says nothing about a config. */
export class SandboxError extends Error {}

/** The root is mounted over a folder that every Linux has and no binary lies in, so nothing is made on the machine. */
const mountPoint = "/sys";

/** Before Linux 5.14 the limit counts the user's processes outside the namespace too. */
const processLimit = release().localeCompare("5.14", "en", { numeric: true }) >= 0 ? "--nproc=256" : "";

/*
 * The shell reports its process id on descriptor 3, and waits while we fill the root through /proc. It stays as process 1,
 * so that Envoy cannot undo the signal that ends the namespace with us. The second user namespace maps no user, so Envoy
 * starts with no capability: it can neither leave the root nor change a mount.
 */
const script = `
  mount -n -t tmpfs -o size=512m,nr_inodes=64k,nosuid,nodev tmpfs ${mountPoint}
  cd ${mountPoint}
  read -r pid rest < /proc/self/stat
  echo "$pid" >&3
  read -r memory
  eval "set -- \\"\\$@\\" $(cat)"
  mount -n -c --all --fstab ${mountTable}
  : > ${mountTable}
  unshare=$(command -v unshare)
  command -v prlimit > /dev/null || { echo "prlimit is missing" >&2; exit 1; }
  echo started >&3
  prlimit --core=0 --data="$memory" ${processLimit} env -i "$unshare" --user --root=. --wd=${workFolder} "$@" 3>&- < /dev/null
  exit`;

const shellWord = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

const unconfined = (cause: string): SandboxError =>
  new SandboxError(
    `Envoy cannot be confined here, so it was not run: ${cause.trim().split("\n")[0] || "its sandbox ended"}. ` +
      "It needs Linux with util-linux and unprivileged user namespaces, which a container's seccomp profile or " +
      `Ubuntu's kernel.apparmor_restrict_unprivileged_userns may forbid. ${containerHint}`,
  );

async function enclose(root: Root): Promise<Enclosure> {
  const shell = inNamespaces(["sh", "-ec", script, "sh", ...root.command], ["--mount", "--ipc", "--uts"]);
  const child = spawn("setpriv", tiedToUs(["unshare", ...shell]), {
    // A session of its own has no terminal to write to.
    detached: true,
    cwd: "/",
    env: { PATH: toolPath(), LC_ALL: "C" },
    stdio: ["pipe", "pipe", "pipe", "pipe"],
  });
  let [limits, failure, reports] = [defaults, "", ""];
  child.on("error", (error) => (failure = error.message));
  child.stdin.on("error", () => undefined);
  const stdout = keepEnds(child.stdout, () => limits.outputBytes);
  const stderr = keepEnds(child.stderr, () => limits.outputBytes);
  const ended = new Promise<number | null>((resolve) => child.on("close", resolve));
  const close = async (): Promise<void> => {
    child.kill("SIGKILL");
    await ended;
  };
  const pid = await new Promise<number>((resolve, reject) => {
    child.stdio[3]?.on("data", (chunk: Buffer) => resolve(parseInt((reports += chunk.toString()))));
    void ended.then(() => reject(unconfined(failure || stderr())));
  });

  async function run(job: Job): Promise<Ending> {
    const { args, files = {}, signal } = job;
    limits = limitsOf(job);
    try {
      fillRoot(root, files, `/proc/${pid}/cwd`, mountPoint);
    } catch (error) {
      await close();
      throw unconfined(String(error));
    }
    if (!signal?.aborted) child.stdin.end(`${limits.memoryBytes}\n${args.map(shellWord).join(" ")}`);
    const why = await cutShort(job, ended, close);
    const code = await ended;
    const output = { stdout: stdout(), stderr: stderr() };
    if (why || code === null) return { kind: why ?? "stopped", ...output };
    // 126 and 127 are for a program that could not be started.
    if (!reports.includes("started") || code === 126 || code === 127 || output.stderr.startsWith("unshare: "))
      throw unconfined(output.stderr);
    return code > 128 ? { kind: "crashed", ...output } : { kind: "exited", code, ...output };
  }
  return { pid, run, close };
}

/**
 * Runs a local Envoy with no network, no environment and no capability, on a root in memory that shows only the binary,
 * its libraries and the job's files. Each run has a root of its own, which goes with it, also when we are killed.
 */
export async function openSandbox(binaryPath: string): Promise<Sandbox> {
  if (isContainerConfinement())
    return inContainer(await executable(binaryPath, "envoy"), (cause) => new SandboxError(cause));
  const root = await rootFor(binaryPath);
  return { enclose: () => enclose(root), run: async (job) => (await enclose(root)).run(job) };
}

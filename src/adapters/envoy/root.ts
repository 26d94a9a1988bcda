import { execFile } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { open, readFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { promisify } from "node:util";
import { executable, toolPath } from "../confinement.js";

/** What a confined Envoy sees of the machine. */
export interface Root {
  /** The machine's files, by their path in the root. */
  readonly mounts: ReadonlyMap<string, string>;
  /** The content of other files, likewise. */
  readonly copies: ReadonlyMap<string, string>;
  /** What starts Envoy in there. */
  readonly command: readonly string[];
}

/** Envoy's working directory, which holds the files that it is given. */
export const workFolder = "/work";

export const mountTable = ".mounts";

const devices = ["/dev/null", "/dev/urandom"];

/** tcmalloc aborts without it. */
const cpuList = "/sys/devices/system/cpu/possible";

export async function isElf(file: string): Promise<boolean> {
  const handle = await open(file);
  try {
    return (await handle.read(Buffer.alloc(4), 0, 4, 0)).buffer.toString("latin1") === "\x7fELF";
  } finally {
    await handle.close();
  }
}

/** Each shared library's path, by the name that it is asked for. */
async function librariesOf(binary: string): Promise<[name: string, path: string][]> {
  const env = { PATH: toolPath(), LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH, LC_ALL: "C" };
  // ldd fails on a static binary, which needs none.
  const { stdout } = await promisify(execFile)("ldd", [binary], { env, timeout: 30_000 }).catch(() => ({ stdout: "" }));
  const missing = /^\s*(\S+) => not found/m.exec(stdout)?.[1];
  if (missing) throw new Error(`${binary} needs the library ${missing}, which this machine lacks`);
  return [...stdout.matchAll(/^\s*(?:(\S+) => )?(\/.*) \(0x[0-9a-f]+\)$/gm)].map(([, name, path = ""]) => [
    basename(name ?? path),
    path,
  ]);
}

export async function rootFor(binaryPath: string): Promise<Root> {
  const binary = await executable(binaryPath, "envoy");
  if (!(await isElf(binary)))
    throw new Error(
      `${binaryPath} is not a Linux binary. If it is a script that starts Envoy, give the binary that it starts ` +
        "(the Python package has it at envoy/_bin/envoy)",
    );
  const libraries = await librariesOf(binary);
  const loader = libraries.find(([name]) => /^ld(64)?[-.]/.test(name))?.[0];
  return {
    mounts: new Map([
      ["/envoy", binary],
      ...libraries.map(([name, path]) => [`/lib/${name}`, path] as const),
      ...devices.map((device) => [device, device] as const),
    ]),
    copies: new Map([[cpuList, await readFile(cpuList, "utf8").catch(() => "0-1023\n")]]),
    command: loader ? [`/lib/${loader}`, "--library-path", "/lib", "/envoy"] : ["/envoy"],
  };
}

const escaped = (path: string): string =>
  path.replace(/[ \t\n\\]/g, (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`);

/**
 * Fills the empty file system that we reach at `folder`, and that `mount` will see at `mountPoint`.
 * It is in memory, where a synchronous write is faster than a turn of the thread pool.
 */
export function fillRoot(
  { mounts, copies }: Root,
  files: Readonly<Record<string, string | Uint8Array>>,
  folder: string,
  mountPoint: string,
): void {
  const write = (path: string, content: string | Uint8Array): void => {
    // The first join keeps a name with ".." inside the root.
    const file = join(folder, join("/", path));
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
  };
  for (const path of mounts.keys()) write(path, "");
  for (const [path, content] of copies) write(path, content);
  for (const path of [workFolder, "tmp"]) mkdirSync(join(folder, path));
  for (const [name, content] of Object.entries(files)) write(join(workFolder, name), content);
  // Envoy Gateway's access log goes there.
  for (const name of ["stdout", "stderr"]) symlinkSync("null", join(folder, "dev", name));
  // A user namespace may add these flags to a mount, but may not leave out one that the machine has set.
  const lines = [...mounts].map(
    ([path, source]) =>
      `${escaped(source)} ${escaped(mountPoint + path)} none bind,ro,nosuid,${devices.includes(path) ? "noexec" : "nodev"}\n`,
  );
  write(mountTable, lines.join(""));
}

import { constants } from "node:fs";
import { access, realpath, stat } from "node:fs/promises";

// How the programs that we start, the twin and Envoy, are kept from the machine.

const variable = "PATCHWARDEN_CONFINEMENT";

/**
 * Whether the container that we run in is the confinement, as in the image for CI. Only its user can say so: it is never
 * detected, and never what a failure to make namespaces falls back on.
 */
export function isContainerConfinement(): boolean {
  const value = process.env[variable] || "namespaces";
  if (value !== "namespaces" && value !== "container")
    throw new Error(`${variable} is ${JSON.stringify(value)}: write namespaces or container`);
  return value === "container";
}

export const containerHint = "In a plain container or on macOS, use the image for CI (docs/ci-systems.md)";

/** The arguments of `setpriv` that run `command` so that it gains no privilege, and ends when we do. */
export const tiedToUs = (command: readonly string[]): string[] => ["--pdeathsig", "KILL", "--no-new-privs", ...command];

/** The shell or relay that follows is process 1 of the PID namespace, so the kernel ends everything in there with it. */
const namespaces = ["--user", "--map-root-user", "--net", "--pid", "--fork", "--kill-child"];

/** The arguments of `unshare` that run `command` with no network, and without root. */
export const inNamespaces = (command: readonly string[], more: readonly string[] = []): string[] => [
  ...namespaces,
  ...more,
  ...command,
];

/** `ip` and `chroot` are in folders that a user's path often lacks. */
export const toolPath = (): string => `${process.env.PATH ?? "/usr/bin:/bin"}:/usr/sbin:/sbin`;

/** The real path of the binary of `program`. */
export async function executable(path: string, program: string): Promise<string> {
  try {
    await access(path, constants.X_OK);
    if (!(await stat(path)).isFile()) throw new Error("it is not a regular file");
    return await realpath(path);
  } catch (cause) {
    throw new Error(`${path} is not an executable file: give the path of the ${program} binary`, { cause });
  }
}

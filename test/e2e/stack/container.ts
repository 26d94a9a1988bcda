import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { scratchDirectory } from "./cleanup.js";

/** Contents by path. */
export type Files = Record<string, string | Buffer>;

const script = (name: string) => fileURLToPath(new URL(name, import.meta.url));

/** The command, made to see `files` at their absolute paths. Envoy Gateway and its proxies have those built in. */
export function withFiles(files: Files, command: string[]) {
  const root = scratchDirectory("container");
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return ["unshare", "--mount", script("container"), root, ...command];
}

let pods = 0;

/** The command, made to run in a network namespace of its own, so that every proxy can take the same ports. */
export function withPodNetwork(command: string[]) {
  const number = ++pods;
  const address = `10.244.${Math.floor(number / 250)}.${(number % 250) + 1}`;
  return { address, command: ["unshare", "--net", script("pod-network"), `pod${number}`, address, ...command] };
}

export const secretFiles = (directory: string, secret: { data: Record<string, string> }): Files =>
  Object.fromEntries(
    Object.entries(secret.data).map(([key, value]) => [join(directory, key), Buffer.from(value, "base64")]),
  );

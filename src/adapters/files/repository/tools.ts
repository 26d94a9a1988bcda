import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { accessSync, constants, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { clip } from "../../../lib/text.js";
import { InputError } from "../text.js";

/** A relative entry of the PATH is passed over, as it could name a program in the repository. */
export function findTool(name: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder));
  return folders
    .map((folder) => join(folder, name))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

const timeoutMs = 120_000;
const largestOutput = 256 * 1024 * 1024;

/** The two trees of a comparison mostly hold the same, and one build serves both. */
const outputs = new Map<string, string>();

/**
 * Runs kustomize or helm on a scratch folder that holds `files`, which are all that it may read. An argument that starts
 * with `./` is a path there. Gives the standard output, or throws InputError with the program's own words.
 */
export function runStaged(
  program: string,
  args: readonly string[],
  files: ReadonlyMap<string, string | Buffer>,
): string {
  const hash = createHash("sha256").update(JSON.stringify([program, args]));
  for (const [path, content] of files) hash.update(JSON.stringify([path, content.length])).update(content);
  const key = hash.digest("hex");
  const known = outputs.get(key);
  if (known !== undefined) return known;

  const folder = mkdtempSync(join(tmpdir(), "patchwarden-"));
  try {
    for (const [path, content] of files) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), content);
    }
    const none = join(folder, "none");
    // The rest of the environment stays, since the program may be a version manager's shim.
    const env = {
      ...process.env,
      HELM_NO_PLUGINS: "1",
      HELM_PLUGINS: none,
      KUSTOMIZE_PLUGIN_HOME: none,
      KUBECONFIG: none,
    };
    const limits = { timeout: timeoutMs, killSignal: "SIGKILL", maxBuffer: largestOutput } as const;
    const staged = args.map((arg) => (arg.startsWith("./") ? join(folder, arg) : arg));
    const { status, stdout, stderr, error } = spawnSync(program, staged, { env, encoding: "utf8", ...limits });
    if (status === 0) {
      outputs.set(key, stdout);
      return stdout;
    }
    const lines = (error?.message ?? stderr).split("\n").filter((line) => !/^(# Warning|Use --debug|$)/.test(line));
    throw new InputError(clip(lines.join(" ").replaceAll(`${folder}/`, "").replace(/\s+/g, " "), 10_000));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

import { spawnSync } from "node:child_process";
import { dirname, isAbsolute, join, posix, relative, resolve, sep } from "node:path";
import { InputError } from "../text.js";
import { findTool } from "./tools.js";
import { isInside, type Tree } from "./tree.js";

/* A commit is read from git's objects. Nothing is checked out, so no filter or hook of the repository runs. */

function git(args: readonly string[], input?: string): { output?: Buffer; problem: string } {
  const program = findTool("git");
  if (!program) return { problem: "git is not on the PATH" };
  const { status, stdout, stderr, error } = spawnSync(program, args, { input, maxBuffer: 2 ** 31 - 1 });
  return { output: status === 0 ? stdout : undefined, problem: error?.message ?? stderr.toString().trim() };
}

function mustRun(args: readonly string[], input?: string): Buffer {
  const { output, problem } = git(args, input);
  if (!output) throw new InputError(`git ${args[0]} failed: ${problem}`);
  return output;
}

/** The id of the tree that a ref stands for in the current repository, or else what git said. */
export function resolveRef(ref: string): { id?: string; problem: string } {
  const { output, problem } = git(["rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{tree}`]);
  return { id: /^[0-9a-f]+$/.exec(output?.toString().trim() ?? "")?.[0], problem };
}

/** Whether git tracks a file of the working directory, or is about to. */
export const isTracked = (path: string): boolean =>
  git(["--literal-pathspecs", "ls-files", "--error-unmatch", "--", path]).output !== undefined;

/** Of the repository around the working directory. */
export const remoteUrls = (): string[] =>
  git(["config", "--get-regexp", String.raw`^remote\..*\.url$`])
    .output?.toString()
    .match(/(?<= ).*/g) ?? [];

interface Blob {
  readonly id: string;
  readonly isLink: boolean;
}

function listing(tree: string): { blobs: Map<string, Blob>; folders: Map<string, string[]> } {
  const blobs = new Map<string, Blob>();
  const folders = new Map<string, string[]>([[".", []]]);
  for (const record of mustRun(["ls-tree", "-r", "-t", "-z", "--full-tree", tree]).toString().split("\0")) {
    const [, mode, type, id = "", path] = /^(\d+) (\w+) (\w+)\t(.*)$/s.exec(record) ?? [];
    // git itself makes no such name, but a tree that was pushed can hold one.
    if (path === undefined || path.split("/").some((name) => /^\.{0,2}$/.test(name))) continue;
    folders.get(posix.dirname(path))?.push(posix.basename(path));
    if (type === "blob") blobs.set(path, { id, isLink: mode === "120000" });
    else folders.set(path, []);
  }
  return { blobs, folders };
}

/** Leaves out what a partial clone lacks. */
function readBlobs(ids: readonly string[], into: Map<string, Buffer>): void {
  const output = mustRun(["cat-file", "--batch"], ids.map((id) => `${id}\n`).join(""));
  for (let at = 0; at < output.length;) {
    const start = output.indexOf("\n", at) + 1;
    const [id = "", , size] = output.toString("latin1", at, start - 1).split(" ");
    if (size !== undefined) into.set(id, output.subarray(start, start + Number(size)));
    at = size === undefined ? start : start + Number(size) + 1;
  }
}

/** As Linux. */
const mostLinks = 40;

/** `likely` are the paths whose manifests will be read, which is faster in one go. */
export function gitTree(id: string, likely: readonly string[]): Tree {
  const top = resolve(mustRun(["rev-parse", "--show-cdup"]).toString().trim());
  const { blobs, folders } = listing(id);
  const contents = new Map<string, Buffer>();
  const wanted = [...blobs].filter(
    ([key]) => /\.(ya?ml|tpl)$/i.test(key) && likely.some((path) => isInside(path, join(top, key))),
  );
  readBlobs([...new Set(wanted.map(([, blob]) => blob.id))], contents);

  function contentOf(key: string): Buffer {
    const blob = blobs.get(key);
    if (blob && !contents.has(blob.id)) readBlobs([blob.id], contents);
    const content = blob && contents.get(blob.id);
    if (!content) throw new InputError(`${key}: git does not have this file's content`);
    return content;
  }

  function keyOf(path: string, links = 0): string | undefined {
    if (!isInside(top, path) || links > mostLinks) return undefined;
    const names = relative(top, path).split(sep);
    let key = ".";
    for (const [index, name] of names.entries()) {
      key = posix.join(key, name);
      if (!blobs.get(key)?.isLink) continue;
      const target = contentOf(key).toString();
      const rest = names.slice(index + 1);
      return isAbsolute(target) ? undefined : keyOf(join(top, dirname(key), target, ...rest), links + 1);
    }
    return blobs.has(key) || folders.has(key) ? key : undefined;
  }

  return {
    find(path) {
      const key = keyOf(path);
      return key === undefined ? undefined : { real: join(top, key), isFolder: folders.has(key) };
    },
    list: (folder) => (folders.get(keyOf(folder) ?? "") ?? []).toSorted(),
    read: (path) => contentOf(keyOf(path) ?? path),
  };
}

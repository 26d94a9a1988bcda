import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, relative, sep } from "node:path";
import { naming } from "../text.js";

export interface Entry {
  /** Absolute, with links followed. */
  readonly real: string;
  readonly isFolder: boolean;
}

/** Files on disk or in a git commit. Either way they have the paths that they would have in the checkout. */
export interface Tree {
  /** Undefined where there is nothing, or the path leads out of the repository: its contents are not trusted. */
  find(path: string): Entry | undefined;
  /** The names in a folder, sorted. */
  list(folder: string): string[];
  read(path: string): Buffer;
}

export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== ".." && !isAbsolute(way);
}

export function repositoryAround(path: string): string | undefined {
  if (existsSync(join(path, ".git"))) return path;
  return dirname(path) === path ? undefined : repositoryAround(dirname(path));
}

function entryAt(path: string): Entry | undefined {
  try {
    const stats = statSync(path);
    // Reading a device or a pipe may never end.
    return stats.isFile() || stats.isDirectory()
      ? { real: realpathSync.native(path), isFolder: stats.isDirectory() }
      : undefined;
  } catch {
    return undefined;
  }
}

/** The disk, as far as the git repository around `start` reaches. */
export function diskTree(start: string): Tree {
  const real = entryAt(start)?.real;
  const top = real && repositoryAround(real);
  return {
    find(path) {
      const entry = entryAt(path);
      return entry && (!top || isInside(top, entry.real)) ? entry : undefined;
    },
    list: (folder) => naming(folder, () => readdirSync(folder).sort()),
    read: (path) => naming(path, () => readFileSync(path)),
  };
}

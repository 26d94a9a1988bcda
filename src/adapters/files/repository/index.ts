import { existsSync } from "node:fs";
import { basename, dirname, normalize } from "node:path";
import { kindInfo } from "../../../kube/kinds.js";
import { listed } from "../../../lib/text.js";
import { parseManifests, type Manifest } from "../manifests.js";
import { decodeText, InputError, readText } from "../text.js";
import { standIns } from "./flux.js";
import { readFolder } from "./folder.js";
import { kustomizationNames } from "./kustomization.js";
import { Reader, type ReadOptions } from "./reader.js";
import { withoutVariables } from "./substitute.js";
import { diskTree, type Tree } from "./tree.js";

export type { ReadOptions } from "./reader.js";

export interface Reading {
  readonly manifests: readonly Manifest[];
  /** What was skipped or assumed, as sentences with no full stop. */
  readonly notes: readonly string[];
  /** What was skipped only for `lenient`. */
  readonly unreadable: readonly string[];
  /** Why each kustomization that was skipped cannot be built, by its file. */
  readonly brokenKustomizations: ReadonlyMap<string, string>;
}

const standsForFolder = (path: string): boolean => [...kustomizationNames, "Chart.yaml"].includes(basename(path));

/** `helm template` heads each object with the path of its template, from the chart's name on. */
function withHelmSources(manifests: Manifest[], text: string): Manifest[] {
  const lines = text.split("\n");
  return manifests.map((manifest) => {
    const before = lines.slice(0, manifest.lineOf());
    const head = before.slice(before.findLastIndex((line) => line.startsWith("---")) + 1).join("\n");
    const source = /^# Source: (\S+)/m.exec(head)?.[1];
    if (source === undefined) return manifest;
    const file = [source, `charts/${source}`, source.replace(/^[^/]*\//, "")].find((path) => existsSync(path));
    return { ...manifest, file: file ?? source, lineOf: () => 1 };
  });
}

function readFile(path: string, { namespace }: ReadOptions, tree?: Tree): Manifest[] {
  const text = tree ? decodeText(tree.read(path), path) : readText(path);
  const manifests = parseManifests(text, path, namespace);
  return path === "-" ? withHelmSources(manifests, text) : manifests;
}

/** The objects that files and folders stand for, on disk or in `tree`. */
export function readRepository(paths: readonly string[], options: ReadOptions = {}, tree?: Tree): Reading {
  const remarks = new Map<string, string[]>();
  const unreadable: string[] = [];
  const brokenKustomizations = new Map<string, string>();
  const manifests = paths.flatMap((path) => {
    const own = tree ?? diskTree(path);
    const entry = path === "-" ? undefined : own.find(path);
    const isFolder = entry !== undefined && (entry.isFolder || standsForFolder(path));
    const reader = new Reader(own, isFolder && entry.isFolder ? normalize(path) : dirname(path), options);
    if (reader.isExcluded(path)) return [];
    const read = isFolder ? readFolder(reader) : reader.orSkip(path, true, () => readFile(path, options, tree));
    const usable = read.map(({ object, ...manifest }) => ({
      ...manifest,
      object:
        kindInfo(object) && object.spec ? { ...object, spec: withoutVariables(object.spec, standIns(reader)) } : object,
    }));
    for (const [sentence, items] of reader.remarks) remarks.set(sentence, [...(remarks.get(sentence) ?? []), ...items]);
    unreadable.push(...reader.unreadable);
    for (const [file, problem] of reader.brokenKustomizations) brokenKustomizations.set(file, problem);
    return usable;
  });
  return {
    manifests,
    unreadable,
    brokenKustomizations,
    notes: [...remarks].map(([sentence, items]) => `${sentence}: ${listed(items)}`),
  };
}

export const nothingIn = (labels: readonly string[], notes: readonly string[]): InputError =>
  new InputError([`${labels.join(", ")}: there is no Kubernetes object in it`, ...notes].join("\n"));

import { dirname, join, relative, resolve, sep } from "node:path";
import { objectAt, stringAt, type Json, type JsonObject } from "../../../lib/json.js";
import type { HelmValues } from "../helm-values.js";
import type { Manifest } from "../manifests.js";
import type { Reader } from "./reader.js";
import { isInside } from "./tree.js";

/** A folder of the repository, as a Flux Kustomization, a HelmRelease or an Argo CD Application deploys it. */
export interface Deployment {
  readonly folder: string;
  /** `known` are the objects found so far, among which may be its variables or values. */
  readonly read: (known: readonly Manifest[]) => Manifest[];
}

/**
 * Such a path starts at the repository's top, which may lie above or below the folder that is read. A folder that holds
 * the declaring file is being read already, as when Flux manages itself.
 */
export function locate(
  path: string | undefined,
  file: string,
  reader: Reader,
): { top: string; folder: string } | undefined {
  const top = path === undefined ? undefined : topFor(path, file, reader);
  const folder = top && join(top, path ?? "");
  return top && folder && !isInside(folder, file) ? { top, folder } : undefined;
}

export function topFor(path: string, file: string, { root, tree }: Reader, isFolder = true): string | undefined {
  const tops = [root];
  for (let up = join(root, ".."); dirname(resolve(up)) !== resolve(up); up = join(up, "..")) tops.push(up);
  const below = isInside(root, file) ? relative(root, dirname(file)).split(sep) : [];
  tops.push(...below.map((_, depth) => join(root, ...below.slice(0, depth + 1))));
  return tops.find((each) => tree.find(each) && tree.find(join(each, path))?.isFolder === isFolder);
}

/** The path that a Flux Kustomization or an Application deploys, if the repository lacks it. It may be another's. */
export function missingPathOf({ object, file }: Manifest, reader: Reader): string | undefined {
  const path = mayDeploy(object.apiVersion)
    ? (stringAt(object, "spec", "path") ?? stringAt(object, "spec", "source", "path"))
    : undefined;
  return path !== undefined && topFor(path, file, reader) === undefined ? path : undefined;
}

export const pick = (spec: Json | undefined, ...keys: string[]): JsonObject =>
  Object.fromEntries(Object.entries(objectAt(spec) ?? {}).filter(([key]) => keys.includes(key)));

export const mayDeploy = (text: string): boolean => /(kustomize|helm)\.toolkit\.fluxcd\.io\/|argoproj\.io\//.test(text);

export const leftOut = "Charts were rendered without these values or patches, which are not read from here";

/** The texts of values files, each by the name that `file` gives it and the path that this leads to. */
export function textsOf(
  names: readonly string[],
  pathOf: (name: string) => string,
  file: string,
  reader: Reader,
): string[] {
  return names.flatMap((name) => {
    if (reader.tree.find(pathOf(name))?.isFolder === false) return reader.text(pathOf(name));
    reader.remark(leftOut, `${name} in ${file}`);
    return [];
  });
}

export function textOf({ values, lacking }: HelmValues, file: string, reader: Reader): string {
  for (const { source } of lacking) reader.remark(leftOut, `${source} in ${file}`);
  return JSON.stringify(values);
}

export const remoteCharts = "Charts from elsewhere are not rendered";

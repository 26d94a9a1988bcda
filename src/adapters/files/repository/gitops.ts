import { dirname, join, relative, resolve, sep } from "node:path";
import { groupOf, isReadFromFiles } from "../../../kube/kinds.js";
import type { KubeObject } from "../../../kube/object.js";
import { objectAt, objectsAt, stringAt, stringsAt, valueAt, type Json, type JsonObject } from "../../../lib/json.js";
import { valuesOfRelease, valuesOfSource, type HelmValues } from "../helm-values.js";
import type { Manifest } from "../manifests.js";
import { InputError } from "../text.js";
import { isChart, render } from "./helm.js";
import type { Kustomizations } from "./kustomization.js";
import { build } from "./kustomize.js";
import type { Reader } from "./reader.js";
import { standInFor, substituted, type Lookup } from "./substitute.js";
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
function locate(path: string | undefined, file: string, reader: Reader): { top: string; folder: string } | undefined {
  const top = path === undefined ? undefined : topFor(path, file, reader);
  const folder = top && join(top, path ?? "");
  return top && folder && !isInside(folder, file) ? { top, folder } : undefined;
}

function topFor(path: string, file: string, { root, tree }: Reader): string | undefined {
  const tops = [root];
  for (let up = join(root, ".."); dirname(resolve(up)) !== resolve(up); up = join(up, "..")) tops.push(up);
  const below = isInside(root, file) ? relative(root, dirname(file)).split(sep) : [];
  tops.push(...below.map((_, depth) => join(root, ...below.slice(0, depth + 1))));
  return tops.find((each) => tree.find(each) && tree.find(join(each, path))?.isFolder);
}

/** The path that a Flux Kustomization or an Application deploys, if the repository lacks it. It may be another's. */
export function missingPathOf({ object, file }: Manifest, reader: Reader): string | undefined {
  const path = mayDeploy(object.apiVersion)
    ? (stringAt(object, "spec", "path") ?? stringAt(object, "spec", "source", "path"))
    : undefined;
  return path !== undefined && topFor(path, file, reader) === undefined ? path : undefined;
}

const pick = (spec: Json | undefined, ...keys: string[]): JsonObject =>
  Object.fromEntries(Object.entries(objectAt(spec) ?? {}).filter(([key]) => keys.includes(key)));

export const standIns =
  (reader: Reader): Lookup =>
  (name, fallback, field, isWhole) => {
    if (fallback !== undefined) return fallback;
    reader.remark("Stand-in values were used for these variables", name);
    return standInFor(name, field, isWhole);
  };

/** A Secret's values are never used: they would end up in messages. */
function variablesOf({ metadata, spec }: KubeObject, known: readonly Manifest[], reader: Reader): Lookup {
  const sources = objectsAt(spec, "postBuild", "substituteFrom").map(({ kind, name }) =>
    known.find(
      ({ object }) =>
        kind === "ConfigMap" &&
        object.kind === kind &&
        object.metadata.name === name &&
        object.metadata.namespace === (metadata.namespace ?? object.metadata.namespace),
    ),
  );
  const tables = [...sources.map((source) => source?.object.data), valueAt(spec, "postBuild", "substitute")];
  return (name, fallback, field, isWhole) => {
    const value = tables.map((table) => stringAt(table, name)).findLast((each) => each !== undefined) || fallback;
    if (value !== undefined || !sources.includes(undefined)) return value ?? "";
    return standIns(reader)(name, undefined, field, isWhole);
  };
}

/** The API server takes no larger object. */
const mostSubstituted = 3 * 2 ** 20;

function postBuild(manifests: Manifest[], owner: KubeObject, lookUp: Lookup): Manifest[] {
  const { labels, annotations } = objectAt(owner, "spec", "commonMetadata") ?? {};
  return manifests.map((manifest) => {
    let { object } = manifest;
    for (const [key, common] of Object.entries({ labels, annotations }))
      if (objectAt(common))
        object = {
          ...object,
          metadata: { ...object.metadata, [key]: { ...objectAt(object.metadata, key), ...objectAt(common) } },
        };
    const marks = { ...object.metadata.labels, ...object.metadata.annotations };
    const isSubject =
      objectAt(owner, "spec", "postBuild") !== undefined &&
      marks["kustomize.toolkit.fluxcd.io/substitute"] !== "disabled" &&
      object.kind !== "Secret" &&
      (isReadFromFiles(object) || groupOf(object.apiVersion).endsWith(".fluxcd.io"));
    const guesses: string[] = [];
    let length = 0;
    const noting: Lookup = (name, fallback, field, isWhole) => {
      const value = lookUp(name, fallback, field, isWhole);
      length += value.length;
      if (length > mostSubstituted)
        throw new InputError(`${manifest.file}: its Flux variables come to more than 3 MiB in one object`);
      // A number is made up to fit its field, and its digits would be found in other values.
      if (value === standInFor(name, field, isWhole) && !/^\d+$/.test(value)) guesses.push(value);
      return value;
    };
    return { ...manifest, object: isSubject ? (substituted(object, noting) as KubeObject) : object, guesses };
  });
}

function fluxKustomization({ object, file }: Manifest, kustomizations: Kustomizations, reader: Reader): Deployment[] {
  const { folder } = locate(stringAt(object, "spec", "path"), file, reader) ?? {};
  if (folder === undefined) return [];
  const namespace = stringAt(object, "spec", "targetNamespace");
  const overlay = {
    ...pick(object.spec, "namePrefix", "nameSuffix", "patches", "components"),
    ...(namespace && { namespace }),
  };
  const read = (known: readonly Manifest[]): Manifest[] => {
    const wrapped = kustomizations.from({ ...overlay, resources: ["."] }, folder, file);
    return postBuild(build(wrapped, reader.options.namespace, reader), object, variablesOf(object, known, reader));
  };
  return [{ folder, read }];
}

const leftOut = "Charts were rendered without these values or patches, which are not read from here";

/** The texts of values files, each by the name that `file` gives it and the path that this leads to. */
function textsOf(names: readonly string[], pathOf: (name: string) => string, file: string, reader: Reader): string[] {
  return names.flatMap((name) => {
    if (reader.tree.find(pathOf(name))?.isFolder === false) return reader.text(pathOf(name));
    reader.remark(leftOut, `${name} in ${file}`);
    return [];
  });
}

function textOf({ values, lacking }: HelmValues, file: string, reader: Reader): string {
  for (const { source } of lacking) reader.remark(leftOut, `${source} in ${file}`);
  return JSON.stringify(values);
}

function helmRelease({ object, file }: Manifest, reader: Reader): Deployment[] {
  const chart = objectAt(object, "spec", "chart", "spec");
  const found =
    stringAt(chart, "sourceRef", "kind") === "GitRepository" && locate(stringAt(chart, "chart"), file, reader);
  if (!found || !isChart(found.folder, reader)) return [];
  const target = stringAt(object, "spec", "targetNamespace");
  const release = {
    name: stringAt(object, "spec", "releaseName") ?? `${target ? `${target}-` : ""}${object.metadata.name}`,
    namespace: target ?? object.metadata.namespace ?? reader.options.namespace,
  };
  const read = (known: readonly Manifest[]): Manifest[] => {
    if (objectsAt(object, "spec", "postRenderers").length > 0) reader.remark(leftOut, `postRenderers in ${file}`);
    const others = known.map((each) => each.object);
    const values = (): string[] => [
      ...textsOf(stringsAt(chart, "valuesFiles"), (name) => join(found.top, name), file, reader),
      textOf(valuesOfRelease(object, others, file), file, reader),
    ];
    return render(found.folder, { ...release, values }, reader);
  };
  return [{ folder: found.folder, read }];
}

function application({ object, file }: Manifest, kustomizations: Kustomizations, reader: Reader): Deployment[] {
  const namespace = stringAt(object, "spec", "destination", "namespace") ?? reader.options.namespace;
  return [objectAt(object, "spec", "source"), ...objectsAt(object, "spec", "sources")].flatMap((source) => {
    const found = locate(stringAt(source, "path"), file, reader);
    if (!found) return [];
    const { top, folder } = found;
    const overlay = pick(
      source?.kustomize,
      "namespace",
      "namePrefix",
      "nameSuffix",
      "commonLabels",
      "patches",
      "components",
    );
    const helm = objectAt(source, "helm");
    // `$name/` stands for the top of another of the Application's sources, which may be this repository.
    const pathOf = (name: string): string =>
      /^[$/]/.test(name) ? join(top, name.replace(/^\$[^/]*/, "")) : join(folder, name);
    const values = (): string[] => {
      const files = textsOf(stringsAt(helm, "valueFiles"), pathOf, file, reader);
      return [textOf(valuesOfSource(helm, file, files), file, reader)];
    };
    const read = (): Manifest[] =>
      isChart(folder, reader)
        ? render(folder, { name: stringAt(helm, "releaseName") ?? object.metadata.name, namespace, values }, reader)
        : build(kustomizations.from({ ...overlay, resources: ["."] }, folder, file), namespace, reader);
    return { folder, read };
  });
}

export const mayDeploy = (text: string): boolean => /(kustomize|helm)\.toolkit\.fluxcd\.io\/|argoproj\.io\//.test(text);

export function deploymentsOf(manifest: Manifest, kustomizations: Kustomizations, reader: Reader): Deployment[] {
  const { apiVersion, kind } = manifest.object;
  const type = `${groupOf(apiVersion)} ${kind}`;
  const deployments =
    type === "kustomize.toolkit.fluxcd.io Kustomization"
      ? fluxKustomization(manifest, kustomizations, reader)
      : type === "helm.toolkit.fluxcd.io HelmRelease"
        ? helmRelease(manifest, reader)
        : type === "argoproj.io Application"
          ? application(manifest, kustomizations, reader)
          : [];
  return deployments.filter(({ folder }) => !reader.isExcluded(folder));
}

import { join } from "node:path";
import { groupOf, isReadFromFiles } from "../../../kube/kinds.js";
import type { KubeObject } from "../../../kube/object.js";
import { objectAt, objectsAt, stringAt, stringsAt, valueAt, type JsonObject } from "../../../lib/json.js";
import { valuesOfRelease } from "../helm-values.js";
import type { Manifest } from "../manifests.js";
import { InputError } from "../text.js";
import { leftOut, locate, pick, textOf, textsOf, type Deployment } from "./deployment.js";
import { isChart, render } from "./helm.js";
import type { Kustomizations } from "./kustomization.js";
import { build } from "./kustomize.js";
import type { Reader } from "./reader.js";
import { standInFor, substituted, type Lookup } from "./substitute.js";

export const standIns =
  (reader: Reader): Lookup =>
  (name, fallback, field, isWhole) => {
    if (fallback !== undefined) return fallback;
    reader.remark("Stand-in values were used for these variables", name);
    return standInFor(name, field, isWhole);
  };

const referencesOf = ({ spec }: KubeObject): readonly JsonObject[] => objectsAt(spec, "postBuild", "substituteFrom");

/** A Secret's values are never used: they would end up in messages. */
const sourceOf = (
  { kind, name }: JsonObject,
  { metadata }: KubeObject,
  known: readonly Manifest[],
): Manifest | undefined =>
  known.find(
    ({ object }) =>
      kind === "ConfigMap" &&
      object.kind === kind &&
      object.metadata.name === name &&
      object.metadata.namespace === (metadata.namespace ?? object.metadata.namespace),
  );

/** Whether a Kustomization takes variables from a ConfigMap that has not been found yet. */
export const lacksVariables = (object: KubeObject, known: readonly Manifest[]): boolean =>
  referencesOf(object).some((reference) => reference.kind === "ConfigMap" && !sourceOf(reference, object, known));

function variablesOf(owner: KubeObject, known: readonly Manifest[], reader: Reader): Lookup {
  const sources = referencesOf(owner).map((reference) => sourceOf(reference, owner, known));
  const tables = [...sources.map((source) => source?.object.data), valueAt(owner.spec, "postBuild", "substitute")];
  return (name, fallback, field, isWhole) => {
    const value = tables.map((table) => stringAt(table, name)).findLast((each) => each !== undefined);
    if (value || !sources.includes(undefined)) return value || (fallback ?? "");
    if (fallback !== undefined)
      reader.remark("Defaults were used for these variables, which a source that is not read may set", name);
    return standIns(reader)(name, fallback, field, isWhole);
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

export function fluxKustomization(
  { object, file }: Manifest,
  kustomizations: Kustomizations,
  reader: Reader,
): Deployment[] {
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

export function helmRelease({ object, file }: Manifest, reader: Reader): Deployment[] {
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

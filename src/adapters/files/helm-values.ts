import { child, isList, isObject, listAt, objectAt, objectsAt, stringAt } from "../../lib/json.js";
import type { Json, JsonObject } from "../../lib/json.js";
import { InputError } from "./text.js";
import { parseDocuments } from "./yaml.js";

/** The values that Flux or Argo CD gives a chart. */
export interface HelmValues {
  readonly values: JsonObject;
  /** The sources that are not at hand, each with the one path that it sets, if it sets only one. */
  readonly lacking: readonly { readonly source: string; readonly path?: string }[];
}

export const isGatewayChart = (name: string | undefined): boolean => /(^|\/)gateway-helm$/.test(name ?? "");

/** An Application's source names a chart in a repository, or by its own URL. */
export const isGatewaySource = (source: JsonObject): boolean =>
  isGatewayChart(stringAt(source, "chart") ?? stringAt(source, "repoURL"));

/** A HelmRelease names its chart itself, or through a source among `others`. */
export function chartOfRelease(release: Json, others: readonly Json[]): { name?: string; version?: string } {
  const { kind, name } = objectAt(release, "spec", "chartRef") ?? {};
  const source =
    kind && others.find((other) => child(other, "kind") === kind && stringAt(other, "metadata", "name") === name);
  const spec = objectAt(release, "spec", "chart", "spec") ?? objectAt(source, "spec");
  return {
    name: stringAt(spec, "chart") ?? stringAt(spec, "url") ?? stringAt(name),
    version: stringAt(spec, "version") ?? stringAt(spec, "ref", "tag") ?? stringAt(spec, "ref", "semver"),
  };
}

/** Of an Argo CD Application. */
export const sourcesOf = (object: Json): JsonObject[] =>
  child(object, "kind") === "Application"
    ? [objectAt(object, "spec", "source") ?? [], objectsAt(object, "spec", "sources")].flat()
    : [];

/** As Helm merges values. */
export function merged(under: JsonObject, over: JsonObject): JsonObject {
  const members = Object.entries(over).map(([key, value]): [string, Json] => {
    const old = child(under, key);
    return [key, isObject(old) && isObject(value) ? merged(old, value) : value];
  });
  return { ...under, ...Object.fromEntries(members) };
}

export const valuesIn = (text: string, label: string): JsonObject =>
  parseDocuments(text, label).reduce<JsonObject>((values, { value }) => merged(values, objectAt(value) ?? {}), {});

/** As `helm --set` types a value. */
function typed(text: string, isString: boolean): Json {
  const scalar = (item: string): Json =>
    !isString && /^(true|false|null|0|-?[1-9]\d{0,14})$/i.test(item)
      ? (JSON.parse(item.toLowerCase()) as Json)
      : item.replace(/\\(.)/g, "$1");
  return /^\{.*\}$/s.test(text) ? text.slice(1, -1).split(",").map(scalar) : scalar(text);
}

/** Helm's own limits on a path of `--set`. */
const [mostLevels, highestIndex] = [30, 65_536];

/** `path` is as in `helm --set`, such as `routes[0].annotations.example\.com/a`. */
function withValue(values: JsonObject, path: string, value: Json, label: string): JsonObject {
  const keys = [...path.matchAll(/\[(\d+)\]|(?:\\.|[^.[\\])+/g)].map(([key, index]) =>
    index === undefined ? key.replace(/\\(.)/g, "$1") : Number(index),
  );
  if (keys.length > mostLevels || keys.some((key) => typeof key === "number" && key > highestIndex))
    throw new InputError(`${label}: the path of a Helm value has too many levels, or too high an index`);
  const set = (node: Json | undefined, [key, ...rest]: readonly (string | number)[]): Json => {
    if (key === undefined) return value;
    const inner = set(child(node, key), rest);
    if (typeof key === "string") return { ...objectAt(node), [key]: inner };
    const items = isList(node) ? node : [];
    return Array.from({ length: Math.max(items.length, key + 1) }, (_, at) =>
      at === key ? inner : (items[at] ?? null),
    );
  };
  return objectAt(set(values, keys)) ?? values;
}

/** Of a HelmRelease, with the ConfigMaps among `others`. A Secret's values are never used: they would end up in messages. */
export function valuesOfRelease(release: Json, others: readonly Json[], label: string): HelmValues {
  const inline = objectAt(release, "spec", "values") ?? {};
  const namespace = stringAt(release, "metadata", "namespace");
  const lacking: HelmValues["lacking"][number][] = [];
  let values: JsonObject = {};
  const singles: [string, string][] = [];
  for (const reference of objectsAt(release, "spec", "valuesFrom")) {
    const [kind, name, key = "values.yaml", path] = ["kind", "name", "valuesKey", "targetPath"].map((member) =>
      stringAt(reference, member),
    );
    const source = others.find(
      (other) =>
        child(other, "kind") === kind &&
        stringAt(other, "metadata", "name") === name &&
        (namespace === undefined || (stringAt(other, "metadata", "namespace") ?? namespace) === namespace),
    );
    const text = kind === "ConfigMap" ? stringAt(source, "data", key) : undefined;
    if (text !== undefined && path) singles.push([path, text]);
    else if (text !== undefined) values = merged(values, valuesIn(text, `${label}: ${key} of ConfigMap ${name}`));
    else if (reference.optional !== true || (kind === "Secret" && source))
      lacking.push({ source: `${kind} ${name}`, path });
  }
  values = merged(values, inline);
  for (const [path, text] of singles) {
    const unquoted = /^(["'])(.*)\1$/s.exec(text)?.[2];
    values = withValue(values, path, typed(unquoted ?? text, unquoted !== undefined), label);
  }
  return { values, lacking };
}

/** Of the `helm` member of an Application's source. `files` are the texts of its `valueFiles`. */
export function valuesOfSource(helm: JsonObject | undefined, label: string, files: readonly string[] = []): HelmValues {
  const own = objectAt(helm, "valuesObject") ?? valuesIn(stringAt(helm, "values") ?? "", label);
  let values = [...files.map((text) => valuesIn(text, `${label}: valueFiles`)), own].reduce(merged);
  for (const parameter of objectsAt(helm, "parameters")) {
    const value = typed(stringAt(parameter, "value") ?? "", parameter.forceString === true);
    values = withValue(values, stringAt(parameter, "name") ?? "", value, label);
  }
  const lacking = listAt(helm, "fileParameters").map((parameter) => ({
    source: stringAt(parameter, "path") ?? "",
    path: stringAt(parameter, "name"),
  }));
  return { values, lacking };
}

import { basename } from "node:path";
import { child, isList, isObject, listAt, stringAt, without, type Json, type JsonObject } from "../../../lib/json.js";
import { parseDocuments } from "../yaml.js";
import type { Kustomization } from "./kustomization.js";
import type { Reader } from "./reader.js";

/**
 * A patch that names its object by its own kind and name fails if that was left out, while one with a `target` may
 * match nothing. So each is given a target.
 */
function withTargets({ spec, inputs, label }: Kustomization, reader: Reader): JsonObject {
  const targeted = (source: string): Json[] => {
    const file = inputs.get(source);
    return parseDocuments(file === undefined ? source : reader.text(file), file ?? label).map(({ value }) => ({
      patch: JSON.stringify(value),
      target: { kind: stringAt(value, "kind") ?? "", name: stringAt(value, "metadata", "name") ?? "" },
    }));
  };
  const patches = [...listAt(spec, "patchesStrategicMerge"), ...listAt(spec, "patches")].flatMap((entry) => {
    const source = typeof entry === "string" ? entry : (stringAt(entry, "path") ?? stringAt(entry, "patch"));
    return source === undefined || child(entry, "target") ? [entry] : targeted(source);
  });
  return { ...without(spec, "patchesStrategicMerge"), patches };
}

function withNames(value: Json, names: ReadonlyMap<string, string>): Json {
  if (isList(value)) return value.map((item) => withNames(item, names));
  if (isObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, withNames(inner, names)]));
  if (typeof value !== "string") return value;
  const start = value.indexOf("=") + 1;
  return names.get(value) ?? value.slice(0, start) + (names.get(value.slice(start)) ?? value.slice(start));
}

export interface Staged {
  readonly files: ReadonlyMap<string, string | Buffer>;
  /** The file that each is a copy of. */
  readonly origins: ReadonlyMap<string, string>;
}

/** Copies each kustomization into a folder of its own, so that kustomize sees nothing else. */
export function stageAll(closure: readonly Kustomization[], reader: Reader): Staged {
  const files = new Map<string, string | Buffer>();
  const origins = new Map<string, string>();
  const isPartial = closure.some(({ leftOut }) => leftOut.length > 0);
  for (const [index, kustomization] of closure.entries()) {
    const { label, resources, components, inputs } = kustomization;
    const spec = isPartial ? withTargets(kustomization, reader) : kustomization.spec;
    const copy = (file: string, name: string): string => {
      files.set(`${index}/${name}`, reader.tree.read(file));
      origins.set(`${index}/${name}`, file);
      return name;
    };
    const entryOf = (part: string | Kustomization, position: number): string =>
      typeof part === "string" ? copy(part, `resource-${position}/${basename(part)}`) : `../${closure.indexOf(part)}`;
    const outside = new Map<string, string>();
    for (const [name, file] of inputs) {
      // Flux lets a kustomization use files above its folder.
      if (name.split("/").includes("..")) outside.set(name, copy(file, `input-${outside.size}/${basename(file)}`));
      else copy(file, name);
    }
    const staged = Object.entries(spec).map(([key, value]) => {
      const renamed = withNames(value, outside);
      const isPluginList = /^(generators|transformers|validators)$/.test(key) && isList(renamed);
      return [key, isPluginList ? renamed.map((config) => `${JSON.stringify(config)}\n`) : renamed] as const;
    });
    const lists = { resources: resources.map(entryOf), components: components.map(entryOf) };
    const marks = index === 0 && { buildMetadata: ["originAnnotations"] };
    files.set(`${index}/kustomization.yaml`, JSON.stringify({ ...Object.fromEntries(staged), ...lists, ...marks }));
    origins.set(`${index}/kustomization.yaml`, label);
  }
  return { files, origins };
}

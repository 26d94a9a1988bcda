import type { KubeObject } from "../../kube/object.js";
import { child, isList, isObject, objectAt, objectsAt, stringAt, type Json, type JsonObject } from "../../lib/json.js";
import type { Manifest } from "./manifests.js";
import { InputError, labelOf, readText } from "./text.js";
import { parseDocuments } from "./yaml.js";

const documentsIn = (text: string | undefined, label: string): Json[] =>
  text === undefined ? [] : parseDocuments(text, label).map(({ value }) => value);

/** Envoy Gateway's chart has them under `config.envoyGateway`, which a parent chart puts under the chart's name. */
function inValues(values: Json | undefined): JsonObject | undefined {
  const candidates = [values, ...Object.values(objectAt(values) ?? {})];
  const config = candidates.map((each) => objectAt(each, "config", "envoyGateway")).find(Boolean);
  return config && { apiVersion: "gateway.envoyproxy.io/v1alpha1", kind: "EnvoyGateway", ...config };
}

/** As Helm merges values. */
const merged = (under: Json | undefined, over: Json): Json =>
  isObject(under) && isObject(over)
    ? {
        ...under,
        ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, merged(child(under, key), value)])),
      }
    : over;

/** Undefined where some come from an object that is not at hand, since the rest alone would mislead. */
function valuesOfRelease(release: Json, others: readonly Json[], label: string): Json | undefined {
  const layers = objectsAt(release, "spec", "valuesFrom").flatMap(({ kind, name, valuesKey, targetPath, optional }) => {
    if (typeof targetPath === "string" && !targetPath.includes("envoyGateway")) return [];
    const source = others.find(
      (other) => kind === "ConfigMap" && child(other, "kind") === kind && stringAt(other, "metadata", "name") === name,
    );
    const text = stringAt(source, "data", typeof valuesKey === "string" ? valuesKey : "values.yaml");
    return text === undefined ? (optional === true ? [] : [undefined]) : documentsIn(text, label);
  });
  if (!layers.every((layer) => layer !== undefined)) return undefined;
  return [...layers, objectAt(release, "spec", "values") ?? {}].reduce(merged);
}

function settingsIn(document: Json, others: readonly Json[], label: string): JsonObject | undefined {
  switch (stringAt(document, "kind")) {
    case "EnvoyGateway":
      return objectAt(document);
    case "ConfigMap": {
      const embedded = documentsIn(stringAt(document, "data", "envoy-gateway.yaml"), label);
      return objectAt(embedded.find((each) => child(each, "kind") === "EnvoyGateway"));
    }
    case "HelmRelease":
      return inValues(valuesOfRelease(document, others, label));
    case "Application":
      return [objectAt(document, "spec", "source"), ...objectsAt(document, "spec", "sources")]
        .map(
          (source) =>
            objectAt(source, "helm", "valuesObject") ?? documentsIn(stringAt(source, "helm", "values"), label)[0],
        )
        .map(inValues)
        .find(Boolean);
    default:
      return inValues(document);
  }
}

/** An `EnvoyGateway` document, bare or in the controller's ConfigMap, or the values of its chart. */
export function readControllerConfig(file: string, text = readText(file)): JsonObject {
  const documents = documentsIn(text, labelOf(file)).flatMap((each): readonly Json[] =>
    isList(child(each, "items")) ? objectsAt(each, "items") : [each],
  );
  const config = documents.map((document) => settingsIn(document, documents, labelOf(file))).find(Boolean);
  if (!config)
    throw new InputError(
      `${labelOf(file)}: it holds no document of kind EnvoyGateway, and no complete Helm values with config.envoyGateway`,
    );
  return config;
}

export interface FoundSettings {
  readonly config: JsonObject;
  readonly file: string;
}

const holdsSettings = ({ kind }: KubeObject): boolean => ["ConfigMap", "HelmRelease", "Application"].includes(kind);

/** The settings of each Envoy Gateway that these objects install. */
export function settingsAmong(manifests: readonly Manifest[]): FoundSettings[] {
  const objects = manifests.map(({ object }) => object);
  return manifests.flatMap(({ object, file }) => {
    try {
      const config = holdsSettings(object) ? settingsIn(object, objects, labelOf(file)) : undefined;
      return config ? { config, file } : [];
    } catch (error) {
      // Other releases' values are no concern of ours, whatever they hold.
      if (error instanceof InputError && object.kind !== "ConfigMap") return [];
      throw error;
    }
  });
}

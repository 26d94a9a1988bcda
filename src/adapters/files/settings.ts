import type { KubeObject } from "../../kube/object.js";
import { child, isList, listAt, objectAt, objectsAt, stringAt, type Json, type JsonObject } from "../../lib/json.js";
import { valuesOfRelease, valuesOfSource, type HelmValues } from "./helm-values.js";
import type { Manifest } from "./manifests.js";
import { InputError, labelOf, readText } from "./text.js";
import { parseDocuments } from "./yaml.js";

const documentsIn = (text: string | undefined, label: string): Json[] =>
  text === undefined ? [] : parseDocuments(text, label).map(({ value }) => value);

const defaults = { apiVersion: "gateway.envoyproxy.io/v1alpha1", kind: "EnvoyGateway" };

/** Envoy Gateway's chart has them under `config.envoyGateway`, which a parent chart puts under the chart's name. */
function inValues(values: Json | undefined): JsonObject | undefined {
  const candidates = [values, ...Object.values(objectAt(values) ?? {})];
  const config = candidates.map((each) => objectAt(each, "config", "envoyGateway")).find(Boolean);
  return config && { ...defaults, ...config };
}

const isOwnChart = (name: string | undefined): boolean => /(^|\/)gateway-helm$/.test(name ?? "");

/** Undefined where some may come from elsewhere, since the rest alone would mislead. */
function inRelease({ values, lacking }: HelmValues, hasDefaults: boolean): JsonObject | undefined {
  if (lacking.some(({ path }) => path === undefined || path.includes("envoyGateway"))) return undefined;
  return inValues(values) ?? (hasDefaults ? defaults : undefined);
}

function ofHelmRelease(release: Json, others: readonly Json[], label: string): JsonObject | undefined {
  const { kind, name } = objectAt(release, "spec", "chartRef") ?? {};
  const source = others.find((other) => child(other, "kind") === kind && stringAt(other, "metadata", "name") === name);
  const chart =
    stringAt(release, "spec", "chart", "spec", "chart") ??
    stringAt(source, "spec", "url") ??
    stringAt(source, "spec", "chart") ??
    stringAt(name);
  const isAsRendered = listAt(release, "spec", "postRenderers").length === 0;
  return inRelease(valuesOfRelease(release, others, label), isOwnChart(chart) && isAsRendered);
}

function ofSource(source: JsonObject | undefined, label: string): JsonObject | undefined {
  const helm = objectAt(source, "helm");
  const chart = stringAt(source, "chart") ?? stringAt(source, "repoURL");
  return inRelease(valuesOfSource(helm, label), isOwnChart(chart) && listAt(helm, "valueFiles").length === 0);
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
      return ofHelmRelease(document, others, label);
    case "Application":
      return [objectAt(document, "spec", "source"), ...objectsAt(document, "spec", "sources")]
        .map((source) => ofSource(source, label))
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

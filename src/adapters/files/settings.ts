import type { KubeObject } from "../../kube/object.js";
import {
  child,
  isList,
  listAt,
  objectAt,
  objectsAt,
  stringAt,
  stringsAt,
  type Json,
  type JsonObject,
} from "../../lib/json.js";
import {
  chartOfRelease,
  isGatewayChart,
  isGatewaySource,
  sourcesOf,
  valuesOfRelease,
  valuesOfSource,
  type HelmValues,
} from "./helm-values.js";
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

/** An Envoy Gateway that an object installs or sets up. */
interface Install {
  /** Undefined where not all of its values are at hand. */
  readonly config?: JsonObject;
  /** Of its chart. */
  readonly version?: string;
}

/** Undefined where some may come from elsewhere, since the rest alone would mislead. */
function inRelease({ values, lacking }: HelmValues, hasDefaults: boolean): JsonObject | undefined {
  if (lacking.some(({ path }) => path === undefined || path.includes("envoyGateway"))) return undefined;
  return inValues(values) ?? (hasDefaults ? defaults : undefined);
}

const installWith = (config: JsonObject | undefined): Install | undefined => config && { config };

function ofHelmRelease(release: Json, others: readonly Json[], label: string): Install | undefined {
  const { name, version } = chartOfRelease(release, others);
  const values = valuesOfRelease(release, others, label);
  if (!isGatewayChart(name)) return installWith(inRelease(values, false));
  return { version, config: inRelease(values, listAt(release, "spec", "postRenderers").length === 0) };
}

function ofSource(source: JsonObject, label: string, valueFiles: Manifest["valueFiles"]): Install | undefined {
  const helm = objectAt(source, "helm");
  const names = stringsAt(helm, "valueFiles");
  const files = names.flatMap((name) => valueFiles?.get(name) ?? []);
  const values = valuesOfSource(helm, label, files);
  if (!isGatewaySource(source)) return installWith(inRelease(values, false));
  return {
    version: stringAt(source, "targetRevision"),
    config: files.length === names.length ? inRelease(values, true) : undefined,
  };
}

function installIn(
  document: Json,
  others: readonly Json[],
  label: string,
  valueFiles?: Manifest["valueFiles"],
): Install | undefined {
  switch (stringAt(document, "kind")) {
    case "EnvoyGateway":
      return installWith(objectAt(document));
    case "ConfigMap": {
      const embedded = documentsIn(stringAt(document, "data", "envoy-gateway.yaml"), label);
      return installWith(objectAt(embedded.find((each) => child(each, "kind") === "EnvoyGateway")));
    }
    case "HelmRelease":
      return ofHelmRelease(document, others, label);
    case "Application":
      return sourcesOf(document)
        .map((source) => ofSource(source, label, valueFiles))
        .find(Boolean);
    default:
      return installWith(inValues(document));
  }
}

/** An `EnvoyGateway` document, bare or in the controller's ConfigMap, or the values of its chart. */
export function readControllerConfig(file: string, text = readText(file)): JsonObject {
  const documents = documentsIn(text, labelOf(file)).flatMap((each): readonly Json[] =>
    isList(child(each, "items")) ? objectsAt(each, "items") : [each],
  );
  const config = documents.map((document) => installIn(document, documents, labelOf(file))?.config).find(Boolean);
  if (!config)
    throw new InputError(
      `${labelOf(file)}: it holds no document of kind EnvoyGateway, and no complete Helm values with config.envoyGateway`,
    );
  return config;
}

export interface FoundInstall extends Install {
  readonly file: string;
}

const holdsSettings = ({ kind }: KubeObject): boolean => ["ConfigMap", "HelmRelease", "Application"].includes(kind);

/** Each Envoy Gateway that these objects install. */
export function installsAmong(manifests: readonly Manifest[]): FoundInstall[] {
  const objects = manifests.map(({ object }) => object);
  return manifests.flatMap(({ object, file, valueFiles }) => {
    try {
      const install = holdsSettings(object) ? installIn(object, objects, labelOf(file), valueFiles) : undefined;
      return install ? { ...install, file } : [];
    } catch (error) {
      // Other releases' values are no concern of ours, whatever they hold.
      if (error instanceof InputError && object.kind !== "ConfigMap") return [];
      throw error;
    }
  });
}

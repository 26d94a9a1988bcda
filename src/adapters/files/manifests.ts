import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { isReadFromFiles, kindInfo, knownKinds } from "../../kube/kinds.js";
import { isKubeObject, type KubeObject } from "../../kube/object.js";
import { child, isList, isObject, objectAt, stringAt, type Json, type JsonObject, type Path } from "../../lib/json.js";
import { InputError, labelOf, readText } from "./text.js";
import { parseDocuments } from "./yaml.js";

export interface Manifest {
  readonly object: KubeObject;
  readonly file: string;
  /** The line of a place such as `spec.jsonPatches[0].name`, or of the nearest thing around it; without one, the object's. */
  readonly lineOf: (place?: string) => number;
  /** The outermost kustomization that it came through. */
  readonly through?: string;
  /** It deploys this path, which the repository lacks. */
  readonly missingPath?: string;
  /** The texts of the values files that it gives to Envoy Gateway's chart, by the names that it has for them. */
  readonly valueFiles?: ReadonlyMap<string, string>;
  /** It is made up, for an object that a chart from elsewhere will bring. */
  readonly isStandIn?: boolean;
  /** Values that were made up for its variables. */
  readonly guesses?: readonly string[];
}

export const placeOf = ({ file, lineOf }: Manifest, place?: string): string => `${labelOf(file)}:${lineOf(place)}`;

/** A file, or the YAML and JSON files in and under a folder. Hidden entries are left out, as a mounted ConfigMap repeats its files there. */
export function filesAt(path: string): string[] {
  if (path === "-" || !statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  return readdirSync(path, { withFileTypes: true })
    .filter((entry) => !entry.name.startsWith(".") && (entry.isDirectory() || /\.(ya?ml|json)$/i.test(entry.name)))
    .map(({ name }) => join(path, name))
    .sort()
    .flatMap(filesAt);
}

/** The objects in files and folders, with lists unpacked and a missing namespace filled in, as kubectl does. */
export const readManifests = (paths: readonly string[], namespace = "default"): Manifest[] =>
  paths.flatMap((path) =>
    filesAt(path).flatMap((file) => parseManifests(readText(file), file, namespace, { skipOthers: file !== path })),
  );

/** `skipOthers` passes over documents that have no `kind` or `metadata`, such as a kustomization or a dump in the same folder. */
export function parseManifests(
  text: string,
  file: string,
  namespace = "default",
  { skipOthers = false } = {},
): Manifest[] {
  return parseDocuments(text, labelOf(file)).flatMap(({ value, lineOf }) => {
    const unpack = (node: Json, path: Path, inherited: JsonObject = {}): Manifest[] => {
      if (isList(node)) return node.flatMap((item, index) => unpack(item, [...path, index], inherited));
      const kind = stringAt(node, "kind");
      if (kind?.endsWith("List") && child(node, "items") !== undefined) {
        const itemType: JsonObject =
          kind === "List" ? {} : { kind: kind.slice(0, -4), apiVersion: child(node, "apiVersion") ?? null };
        return unpack(child(node, "items") ?? [], [...path, "items"], itemType);
      }
      if (skipOthers && !looksLikeObject(node) && !inherited.kind) return [];
      const object = asObject(
        isObject(node) ? { ...inherited, ...node } : node,
        namespace,
        `${labelOf(file)}:${lineOf(path)}`,
      );
      return [{ object, file, lineOf: (place = "") => lineOf([...path, ...pathIn(place)]) }];
    };
    return unpack(value, []);
  });
}

/** Other tools' files have some of these members too. One of a kind that is read is an object, however little it has. */
const looksLikeObject = (node: Json): boolean =>
  isReviewed(node) ||
  (isOfGatewayApi(node) && objectAt(node, "metadata") !== undefined) ||
  (["apiVersion", "kind"].every((key) => stringAt(node, key)) && stringAt(node, "metadata", "name") !== undefined);

const isOfGatewayApi = (node: Json): boolean =>
  knownKinds.some(
    ({ kind, apiVersion }) =>
      apiVersion.includes("/") &&
      (child(node, "apiVersion") === apiVersion || (child(node, "kind") === kind && !child(node, "apiVersion"))),
  );

const isReviewed = (node: Json): boolean =>
  kindInfo({ apiVersion: stringAt(node, "apiVersion") ?? "", kind: stringAt(node, "kind") ?? "" }) !== undefined;

export const pathIn = (place: string): Path =>
  (place.match(/[^.[\]]+/g) ?? []).map((key) => (/^\d+$/.test(key) ? Number(key) : key));

function asObject(node: Json, namespace: string, place: string): KubeObject {
  if (!isObject(node)) throw new InputError(`${place}: this document is not a Kubernetes object`);
  const metadata = objectAt(node, "metadata");
  const named: JsonObject = {
    ...node,
    metadata: { ...metadata, name: child(metadata, "name") ?? child(metadata, "generateName") ?? null },
  };
  if (!isKubeObject(named)) {
    const missing = ["apiVersion", "kind"].find((key) => stringAt(node, key) === undefined) ?? "metadata.name";
    throw new InputError(`${place}: this document has no ${missing}, or it is not a string`);
  }
  if (!isReadFromFiles(named)) return named;
  const { namespace: given, ...rest } = named.metadata;
  return {
    ...named,
    metadata: kindInfo(named)?.namespaced !== false ? { ...rest, namespace: given || namespace } : rest,
  };
}

import { objectAt, stringAt, type JsonObject } from "../lib/json.js";

export type Labels = Readonly<Record<string, string>>;

export type ObjectMeta = JsonObject & {
  readonly name: string;
  readonly namespace?: string;
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly creationTimestamp?: string;
  readonly deletionTimestamp?: string;
  readonly labels?: Labels;
  readonly annotations?: Labels;
};

export type KubeObject = JsonObject & {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: ObjectMeta;
};

/** A create has no `before`, a delete no `after`. */
export type Change =
  | { readonly before?: KubeObject; readonly after: KubeObject }
  | { readonly before: KubeObject; readonly after?: undefined };

export const subjectOf = (change: Change): KubeObject => change.after ?? change.before;

export const isKubeObject = (value: JsonObject): value is KubeObject =>
  typeof value.apiVersion === "string" &&
  typeof value.kind === "string" &&
  stringAt(value, "metadata", "name") !== undefined;

/** `namespace/name`, or the name alone for a cluster-scoped object. */
export const qualifiedName = (namespace: string | undefined, name: string): string =>
  namespace ? `${namespace}/${name}` : name;

/** The reverse of `qualifiedName`. */
export function parseQualifiedName(text: string): { readonly namespace?: string; readonly name: string } {
  const slash = text.indexOf("/");
  return slash < 0 ? { name: text } : { namespace: text.slice(0, slash), name: text.slice(slash + 1) };
}

export const nameOf = ({ metadata }: KubeObject): string => qualifiedName(metadata.namespace, metadata.name);

/** Identifies an object among those of all kinds, as in `Gateway shop/edge`. */
export const objectKey = (kind: string, namespace: string | undefined, name: string): string =>
  `${kind} ${qualifiedName(namespace, name)}`;

export const keyOf = ({ kind, metadata }: KubeObject): string => objectKey(kind, metadata.namespace, metadata.name);

/** The API group of our CRDs, and the prefix of our annotations. */
export const apiGroup = "patchwarden.dev";

/** The value of `patchwarden.dev/<key>`. */
export const annotation = (object: KubeObject, key: string): string | undefined =>
  stringAt(objectAt(object, "metadata", "annotations"), `${apiGroup}/${key}`);

/** Age breaks ties between routes and between policies. A stored object from a file may have none, and a proposed one is newer still. */
export const creationTimes = {
  undated: "9000-01-01T00:00:00Z",
  proposed: "9001-01-01T00:00:00Z",
  sentinel: "9999-01-01T00:00:00Z",
} as const;

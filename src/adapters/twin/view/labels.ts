import type { KubeObject, Labels } from "../../../kube/object.js";
import { isList, isObject, objectAt, objectsAt, stringAt, type Json, type JsonObject } from "../../../lib/json.js";
import { memoised } from "../../../lib/memo.js";

function keysIn(value: Json | undefined): string[] {
  if (!isList(value) && !isObject(value)) return [];
  return [
    ...Object.keys(objectAt(value, "matchLabels") ?? {}),
    ...objectsAt(value, "matchExpressions").flatMap((expression) => stringAt(expression, "key") ?? []),
    ...Object.values(value).flatMap(keysIn),
  ];
}

/** The label keys that the selectors in an object's spec, or in the controller's settings, test. */
export const selectedKeysOf = memoised((spec: JsonObject): readonly string[] => keysIn(spec));

/** By these, Envoy Gateway finds a Service's endpoints and a gateway's own Service. */
const linkingKey = /^gateway\.envoyproxy\.io\/|kubernetes\.io\/service-name$/;

/** The labels that can affect the config, given the keys that are selected by. */
export const labelsThatMatter = ({ metadata }: KubeObject, selected: ReadonlySet<string>): Labels =>
  Object.fromEntries(
    Object.entries(metadata.labels ?? {}).filter(([key]) => selected.has(key) || linkingKey.test(key)),
  );

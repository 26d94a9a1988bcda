import { isSecret } from "../kube/kinds.js";
import type { KubeObject } from "../kube/object.js";
import { referencesOf } from "../kube/references.js";
import type { ObjectStore } from "../kube/store.js";
import { isList, isObject, type Json, type Path } from "../lib/json.js";

export interface ValueSource {
  readonly object: KubeObject;
  readonly path: Path;
}

function* textsIn(value: Json | undefined, path: Path): Generator<[Path, string]> {
  if (typeof value === "string") yield [path, value];
  else if (isList(value)) for (const [index, item] of value.entries()) yield* textsIn(item, [...path, index]);
  else if (isObject(value)) for (const [key, member] of Object.entries(value)) yield* textsIn(member, [...path, key]);
}

/** Envoy Gateway passes a text on as it is, or with a little around it. */
const isMadeFrom = (value: string, text: string): boolean =>
  text !== "" && text.length * 2 >= value.length && value.includes(text);

function sourcesIn(object: KubeObject, value: string): ValueSource[] {
  return ["spec", "data", "stringData"].flatMap((field) =>
    [...textsIn(object[field], [field])].flatMap(([path, text]) => {
      const plain = field === "data" && isSecret(object) ? Buffer.from(text, "base64").toString() : text;
      return isMadeFrom(value.trim(), plain.trim()) ? { object, path } : [];
    }),
  );
}

/** The one field that holds a text of the translated config: in the object, or else in one that it uses. */
export function sourceOfValue(value: string, object: KubeObject, objects: ObjectStore): ValueSource | undefined {
  const reached = new Set([object]);
  for (const each of reached) {
    const [source, other] = sourcesIn(each, value);
    if (source) return other ? undefined : source;
    for (const { kind, namespace, name } of referencesOf(each)) {
      const used = objects.get(kind, namespace, name);
      if (used) reached.add(used);
    }
  }
  return undefined;
}

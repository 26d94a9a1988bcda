import type { KubeObject } from "../kube/object.js";
import type { ObjectStore } from "../kube/store.js";
import { isList, isObject, objectAt, type Json } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import { misfits, type Fault } from "./shape.js";
import { specShape, type Spec } from "./spec.js";

export const guardrailKind = "PatchGuardrail";

export interface Guardrail {
  readonly name: string;
  /** Without the members that have a fault, so that a broken selector selects more and never less. */
  readonly spec: Spec;
  readonly faults: readonly Fault[];
}

/** The API server drops null members. */
function withoutNulls(value: Json): Json {
  if (isList(value)) return value.map(withoutNulls);
  if (!isObject(value)) return value;
  const members = Object.entries(value).filter(([, member]) => member !== null);
  return Object.fromEntries(members.map(([key, member]) => [key, withoutNulls(member)]));
}

function read(object: KubeObject): Guardrail {
  const written = withoutNulls(object.spec ?? {});
  const faults = misfits(written, specShape, "spec");
  const faulty = new Set(faults.map(({ place }) => place.split(/[.[]/)[1]));
  const sound = Object.entries(objectAt(written) ?? {}).filter(([key]) => !faulty.has(key));
  return { name: object.metadata.name, spec: Object.fromEntries(sound), faults };
}

export const guardrailOf = memoised(read);

export const guardrailsIn = (objects: ObjectStore): Guardrail[] => objects.list(guardrailKind).map(guardrailOf);

import type { KubeObject } from "../kube/object.js";
import type { ObjectStore } from "../kube/store.js";
import { schemaFaults } from "../lib/json-schema.js";
import { objectAt, withoutNulls } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import { fieldPath } from "../lib/text.js";
import { specSchema, type Spec } from "./spec.js";

export const guardrailKind = "PatchGuardrail";

/** Something wrong with a guardrail. */
export interface Fault {
  readonly place: string;
  readonly cause: string;
  readonly fix?: string;
}

export interface Guardrail {
  readonly name: string;
  /** Without the members that have a fault, so that a broken selector selects more and never less. */
  readonly spec: Spec;
  readonly faults: readonly Fault[];
}

/** `restricted` is safe only if what cannot be verified is refused. */
const withProfileDefaults = (spec: Spec): Spec =>
  spec.profile === "restricted" ? { failurePolicy: "Fail", ...spec } : spec;

function read(object: KubeObject): Guardrail {
  const written = withoutNulls(object.spec ?? {});
  const faults = schemaFaults(written, specSchema);
  const faulty = new Set(faults.map(({ path }) => path[0]));
  const sound = Object.entries(objectAt(written) ?? {}).filter(([key]) => !faulty.has(key));
  return {
    name: object.metadata.name,
    spec: withProfileDefaults(Object.fromEntries(sound)),
    faults: faults.map(({ path, ...wording }) => ({ place: fieldPath(["spec", ...path]), ...wording })),
  };
}

export const guardrailOf = memoised(read);

export const guardrailsIn = (objects: ObjectStore): Guardrail[] => objects.list(guardrailKind).map(guardrailOf);

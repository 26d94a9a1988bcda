import { annotation, apiGroup, type KubeObject } from "../kube/object.js";
import { objectAt, stringAt } from "../lib/json.js";
import { wordsOf } from "./annotations.js";
import { digestOf, entriesOf, withEntries } from "./entries.js";

/*
 * An operation is suspended by a prefix to the name of its target, so that Envoy Gateway finds none and passes over it.
 * Nothing of it is lost, and applying the policy's file again submits it anew.
 */

export const suspendedKey = `${apiGroup}/suspended`;

const prefix = "suspended:";

export const isSuspendedName = (name: string): boolean => name.startsWith(prefix);

/** The annotation that asks the mutator to suspend the entries with these digests. The time makes each value a new one. */
export const suspensionText = (digests: readonly string[], now: number): string =>
  [new Date(now).toISOString(), ...digests].join(", ");

export const digestsToSuspend = (policy: KubeObject): string[] => wordsOf(annotation(policy, "suspended")).slice(1);

export const withSuspended = (policy: KubeObject, digests: readonly string[]): KubeObject =>
  withEntries(
    policy,
    entriesOf(policy).map((entry) =>
      digests.includes(digestOf(entry))
        ? { ...objectAt(entry), name: prefix + (stringAt(entry, "name") ?? "") }
        : entry,
    ),
  );

import { parse } from "yaml";
import { annotation, type KubeObject } from "../kube/object.js";
import { messageOf } from "../lib/errors.js";
import type { Json } from "../lib/json.js";
import { annotationPlace } from "./annotations.js";

/** Why a merge or template cannot be expanded. The message is a finding's cause. */
export class ExpansionError extends Error {
  constructor(
    readonly place: string,
    cause: string,
    readonly fix: string,
  ) {
    super(cause);
  }
}

/** What it needs is not there, but may come. */
export class MissingTarget extends ExpansionError {}

/** Hands an ExpansionError back as a value. */
export function orProblem<T>(work: () => T): T | ExpansionError {
  try {
    return work();
  } catch (error) {
    if (error instanceof ExpansionError) return error;
    throw error;
  }
}

export const maxYamlLength = 65_536;

/** Aliases and tags are off, so the result is plain JSON of about the size of the text. */
export function yamlAnnotation(policy: KubeObject, key: string): Json {
  const text = annotation(policy, key) ?? "";
  const place = annotationPlace(key);
  if (text.length > maxYamlLength)
    throw new ExpansionError(place, `it is longer than ${maxYamlLength} characters`, "split the policy");
  try {
    return parse(text, { maxAliasCount: 0, resolveKnownTags: false, logLevel: "error" }) as Json;
  } catch (error) {
    const [reason = ""] = messageOf(error).split(/:?\n/);
    throw new ExpansionError(place, `it cannot be read as YAML: ${reason}`, "write plain YAML, without aliases");
  }
}

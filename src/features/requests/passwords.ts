import { unmaskedLines } from "../../adapters/twin/view/given-secrets.js";
import { mark } from "../../findings/redact.js";
import type { KubeObject } from "../../kube/object.js";
import { stringAt, type JsonObject } from "../../lib/json.js";
import { mapObjects } from "../../lib/map-objects.js";
import { resourceTypes } from "../../xds/resource.js";
import { Snapshot } from "../../xds/snapshot.js";
import { inlineText } from "./credentials.js";

/**
 * The twin masks the values of Secrets from files. This puts back the password files and API keys, which Envoy only
 * compares with what a request brings, so that no answer can show one.
 */
export function withPasswords(config: Snapshot, secrets: readonly KubeObject[]): Snapshot {
  const lines = new Map(secrets.flatMap(unmaskedLines));
  if (lines.size === 0) return config;
  const unmasked = (text: string): string => text.replace(/\S(.*\S)?/g, (line) => lines.get(line) ?? line);
  function rewrite(node: JsonObject): JsonObject {
    const [users, key] = [inlineText(node.users), node.client === undefined ? undefined : stringAt(node, "key")];
    if (users !== undefined) return { ...node, users: { inline_string: unmasked(users) } };
    return key === undefined ? node : { ...node, key: unmasked(key) };
  }
  return Snapshot.of(
    Object.fromEntries(resourceTypes.map((type) => [type, config.all(type).map((each) => mapObjects(each, rewrite))])),
  );
}

/** Envoy quotes an API key that it refuses. */
export const withoutPasswords = (text: string, secrets: readonly KubeObject[]): string =>
  secrets.flatMap(unmaskedLines).reduce((rest, [, real]) => (real ? rest.replaceAll(`'${real}'`, mark) : rest), text);

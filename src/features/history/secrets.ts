import { blank, mark, namesCredential, redacted } from "../../findings/redact.js";
import { apiGroup, type KubeObject } from "../../kube/object.js";
import { unlimited } from "../../lib/budget.js";
import { pauser } from "../../lib/deadline.js";
import {
  child,
  equal,
  isObject,
  listAt,
  objectAt,
  objectsAt,
  stringAt,
  type Json,
  type JsonObject,
} from "../../lib/json.js";
import { eachFreshItem } from "../../lib/lists.js";
import { mapObjects } from "../../lib/map-objects.js";
import { memoised, memoisedWith } from "../../lib/memo.js";
import { claimsOf, lackOf } from "../../patch/effects.js";
import type { Applied } from "../../patch/operation.js";
import { policyOf, type Patch } from "../../patch/policy.js";
import { isApplied, type Step } from "../../patch/replay.js";
import { isSensitive } from "../../xds/fields.js";
import { resourceTypes, type ResourceType } from "../../xds/resource.js";
import { fieldOf, snakeCase, type Schema } from "../../xds/schema.js";
import { Snapshot } from "../../xds/snapshot.js";
import { walk } from "../../xds/walk.js";
import { anyType } from "../../xds/well-known.js";
import { joined, piecesOf } from "./routes.js";

/** A command such as `%REQ(x-token)%` says where a value comes from, and is none itself. */
const isCommand = (text: string): boolean => /^%[^%]+%$/.test(text);

function withoutCredential(key: string, member: Json, isCredential: boolean): Json {
  const field = snakeCase(key);
  if (isCredential && field === "string_match" && stringAt(member, "exact") !== undefined)
    return { ...objectAt(member), exact: mark };
  if (typeof member !== "string") return member;
  if (isCredential && field === "raw_value") return btoa(mark);
  if (member.includes("PRIVATE KEY-----") || (isCredential && field === "value" && !isCommand(member))) return mark;
  return member.replace(/(:\/\/[^\s/:@]*:)[^\s/@]+@/g, `$1${mark}@`);
}

/** Nothing marks these as sensitive: a header or variable named for a credential, a private key, a URL's password. */
function withoutOwnCredentials(node: JsonObject): JsonObject {
  const isCredential = namesCredential(node);
  const members = Object.entries(node).map(
    ([key, member]) => [key, withoutCredential(key, member, isCredential)] as const,
  );
  return members.every(([key, member]) => member === node[key]) ? node : Object.fromEntries(members);
}

/** For JSON that has no schema to say what is sensitive. */
export const withoutCredentials = (root: JsonObject): JsonObject => mapObjects(root, withoutOwnCredentials);

/** The same object where it holds no secret value. */
export const safeResource = memoisedWith((resource: JsonObject, schema: Schema, type: ResourceType): JsonObject =>
  withoutCredentials(redacted(resource, type, schema)),
);

export async function safeConfig(config: Snapshot, schema: Schema): Promise<Snapshot> {
  const pause = pauser();
  async function safeTable(table: JsonObject): Promise<JsonObject> {
    const pieces: JsonObject[] = [];
    for (const piece of piecesOf(table)) {
      pieces.push(withoutCredentials(redacted(piece, "RouteConfiguration", schema)));
      await pause();
    }
    return joined(table, pieces);
  }
  const resources: Partial<Record<ResourceType, JsonObject[]>> = {};
  for (const type of resourceTypes) {
    for (const resource of config.all(type)) {
      (resources[type] ??= []).push(
        type === "RouteConfiguration" ? await safeTable(resource) : safeResource(resource, schema, type),
      );
      await pause();
    }
  }
  return Snapshot.of(resources);
}

/** The names of the fields that are sensitive in some message. Every extension has a `typed_config`, so that is not one. */
const sensitiveNamesIn = memoised((schema: Schema): ReadonlySet<string> => {
  const fields = schema.messageNames().flatMap((name) => schema.message(name).fields);
  const sensitive = fields.filter((field) => isSensitive(field, schema) && field.message?.typeName !== anyType);
  return new Set(sensitive.map(({ name }) => name));
});

const wordsOf = ({ jsonPath = "", path = "" }: Patch): string[] =>
  (`${jsonPath}/${path}`.match(/\w+/g) ?? []).map(snakeCase);

/** Goes by names alone, so it needs no resource to apply the operation to, and errs towards hiding too much. */
function hiddenByName(patch: Patch, value: Json, schema: Schema): Json {
  const names = sensitiveNamesIn(schema);
  const words = wordsOf(patch);
  if (words.some((word) => names.has(word))) return blank(value, words.at(-1) ?? "");
  const hide = (node: JsonObject): JsonObject =>
    Object.fromEntries(
      Object.entries(withoutOwnCredentials(node)).map(([key, member]) => [
        key,
        names.has(snakeCase(key)) ? blank(member, key) : member,
      ]),
    );
  return mapObjects({ value }, hide).value ?? null;
}

function addsCredential(after: Json | undefined, before: Json | undefined): boolean {
  if (after === before) return false;
  if (isObject(after))
    return (
      withoutOwnCredentials(after) !== after ||
      Object.entries(after).some(([key, member]) => addsCredential(member, child(before, key)))
    );
  let found = false;
  eachFreshItem(listAt(after), listAt(before), (item, _index, was) => void (found ||= addsCredential(item, was)));
  return found;
}

/** Looks only at what the operation changed, and at what holds that. */
function comesNearSecret({ type, before, after }: Applied, schema: Schema): boolean {
  let found = addsCredential(after, before);
  walk(after, schema.resource(type), { schema, budget: unlimited(), previous: before }, ({ node, message }) => {
    found ||= Object.keys(node).some((key) => {
      const field = fieldOf(message, key);
      return field && isSensitive(field, schema);
    });
  });
  return found;
}

function safeValue(patch: Patch, value: Json, step: Step | undefined, schema: Schema): Json {
  if (!step || !isApplied(step) || patch.op === "test") return hiddenByName(patch, value, schema);
  if (!comesNearSecret(step.outcome, schema)) return value;
  const safe = safeResource(step.outcome.after, schema, step.outcome.type);
  if (safe === step.outcome.after || !claimsOf(step.outcome).some((claim) => lackOf(claim, safe))) return value;
  const hidden = hiddenByName(patch, value, schema);
  return equal(hidden, value) ? blank(value, wordsOf(patch).at(-1) ?? "") : hidden;
}

/** These say nothing of what a policy's patches hold. Our other annotations can repeat it. */
const switches = /\/(rewrite|await-target|follow-listeners|template|break-glass)$/;

/**
 * The policy without the secret values in its operations: the same object where there are none. `steps` is its replay,
 * where there is one, which tells exactly which fields it sets.
 */
export function safePolicy(object: KubeObject, steps: readonly Step[], schema: Schema): KubeObject {
  const entries = objectsAt(object, "spec", "jsonPatches");
  const jsonPatches = policyOf(object).patches.map((patch) => {
    const entry = entries[patch.index] ?? {};
    if (patch.value === undefined || (patch.draft && patch.draft !== "edit")) return entry;
    const value = safeValue(patch, patch.value, steps[patch.index], schema);
    return { ...entry, operation: { ...objectAt(entry, "operation"), value } };
  });
  if (equal(jsonPatches, entries)) return object;
  const annotations = Object.entries(object.metadata.annotations ?? {}).map(([key, text]): [string, string] => [
    key,
    key.startsWith(`${apiGroup}/`) && !switches.test(key) ? mark : text,
  ]);
  return {
    ...object,
    metadata: { ...object.metadata, annotations: Object.fromEntries(annotations) },
    spec: { ...objectAt(object, "spec"), jsonPatches },
  };
}

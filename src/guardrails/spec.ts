import type { Severity } from "../lib/code.js";
import type { JsonSchema } from "../lib/json-schema.js";
import type { JsonObject } from "../lib/json.js";
import { rewriteModes } from "../rewrite/annotations.js";

export interface Lists {
  readonly allow?: readonly string[];
  readonly forbid?: readonly string[];
}

export interface Requesters {
  readonly users?: readonly string[];
  readonly groups?: readonly string[];
}

export interface Validation {
  readonly name: string;
  readonly expression: string;
  readonly message?: string;
  readonly paths?: readonly string[];
}

export interface Exception extends Requesters {
  readonly rules?: readonly string[];
  readonly policies?: readonly string[];
  readonly reason: string;
  readonly expires?: string;
}

export interface RequiredSetting {
  readonly name: string;
  readonly scope: "listener" | "connectionManager" | "cluster";
  readonly names?: readonly string[];
  readonly value: JsonObject;
}

export interface Spec {
  readonly namespaceSelector?: JsonObject;
  readonly gateways?: readonly string[];
  readonly requesters?: Requesters;
  readonly action?: "Deny" | "Warn" | "Audit";
  readonly profile?: "restricted" | "baseline" | "privileged";
  readonly sharedHosts?: readonly string[];
  readonly fields?: Lists;
  readonly extensions?: Lists;
  readonly priority?: { readonly min?: number; readonly max?: number };
  readonly maxOperations?: number;
  readonly templates?: { readonly allow: readonly string[] };
  readonly validations?: readonly Validation[];
  readonly require?: {
    readonly settings?: readonly RequiredSetting[];
    readonly policies?: readonly string[];
    readonly supply?: boolean;
  };
  readonly drains?: { readonly maxConnections?: number; readonly forbidOverlap?: boolean };
  readonly exceptions?: readonly Exception[];
  readonly severities?: Readonly<Record<string, Severity | "ignore">>;
  readonly failurePolicy?: "Fail" | "Ignore";
  readonly rewrite?: readonly string[];
}

export const longestExpression = 4096;

const word: JsonSchema = { type: "string", minLength: 1, maxLength: 512 };
const text = (description: string, maxLength = 512): JsonSchema => ({ ...word, maxLength, description });
const choice = (description: string, ...values: string[]): JsonSchema => ({
  type: "string",
  description,
  enum: values,
});
const count = (description: string): JsonSchema => ({ type: "integer", description, minimum: 0 });
const list = (description: string, items = word, maxItems = 256): JsonSchema => ({
  type: "array",
  description,
  maxItems,
  items,
});
const record = (properties: Record<string, JsonSchema>, ...required: string[]): JsonSchema => ({
  type: "object",
  ...(required.length > 0 && { required }),
  properties,
});
const about = (description: string, schema: JsonSchema): JsonSchema => ({ description, ...schema });

const requesters = {
  users: list("User names. * stands for any text."),
  groups: list("Group names. * stands for any text."),
};

const lists = (what: string): JsonSchema =>
  record({ allow: list(`When given, the only ${what} allowed.`), forbid: list(`The ${what} that are never allowed.`) });

/** The source of the CRD in manifests/chart/crds; a test holds the two together. */
export const specSchema: JsonSchema = record({
  namespaceSelector: about(
    "The namespaces of the policies to judge; for require and drains, of the Gateways. All by default.",
    record({
      matchLabels: { type: "object", additionalProperties: { type: "string" } },
      matchExpressions: list(
        "All must hold.",
        record(
          {
            key: word,
            operator: choice("As in any label selector.", "In", "NotIn", "Exists", "DoesNotExist"),
            values: list("For In and NotIn.", { type: "string" }),
          },
          "key",
          "operator",
        ),
      ),
    }),
  ),
  gateways: list("namespace/name of a Gateway, or the name of a merged class. * stands for any text. All by default."),
  requesters: about("Apply only to changes by these users or groups. Anyone's by default.", record(requesters)),
  action: choice("What a violation leads to. Deny by default.", "Deny", "Warn", "Audit"),
  profile: choice(
    "A built-in set of rules. The default, privileged, has none.",
    "restricted",
    "baseline",
    "privileged",
  ),
  sharedHosts: list("Under restricted, the host names on which any namespace may serve paths. * stands for any text."),
  fields: about("Envoy fields that a policy changes, such as RouteAction.timeout.", lists("fields")),
  extensions: about(
    "Full names of extension types that a policy adds or edits. * stands for any text.",
    lists("types"),
  ),
  priority: about("The range of a policy's priority.", record({ min: { type: "integer" }, max: { type: "integer" } })),
  maxOperations: count("The most operations in one policy."),
  templates: about("Admit only policies made from a PatchTemplate.", record({ allow: list("Their names.") }, "allow")),
  validations: list(
    "CEL rules about a patch policy, or about the routes, filter chains and drains that a change of any kind leads to.",
    record(
      {
        name: text("The rule's name, for messages and exceptions.", 63),
        expression: text("True for what is allowed.", longestExpression),
        message: text("Shown to the author when it is false."),
        paths: list(
          "For a rule about route: ask only of the routes that serve these paths, or any below them.",
          word,
          32,
        ),
      },
      "name",
      "expression",
    ),
    32,
  ),
  require: about(
    "What no change of any kind may take away.",
    record({
      settings: list(
        "Settings that every matching listener or cluster must have from its first moment.",
        record(
          {
            name: text("The rule's name, for messages and exceptions.", 63),
            scope: choice("What value is a fragment of.", "listener", "connectionManager", "cluster"),
            names: list("xDS names of listeners or clusters. * stands for any text. All by default."),
            value: {
              type: "object",
              description: "Envoy config that must be present.",
              "x-kubernetes-preserve-unknown-fields": true,
            },
          },
          "name",
          "scope",
          "value",
        ),
        64,
      ),
      policies: list("namespace/name of patch policies that must keep applying. * stands for any text."),
      supply: {
        type: "boolean",
        description: "Have patchwarden store a policy with the settings that a change would leave out.",
      },
    }),
  ),
  drains: about(
    "Limits on draining, which the annotation patchwarden.dev/acknowledge-drain lifts for one change.",
    record({
      maxConnections: count("The most open connections that one change may drain."),
      forbidOverlap: { type: "boolean", description: "No drain while an earlier generation is still draining." },
    }),
  ),
  exceptions: list(
    "Each lifts rules of this guardrail for the policies and requesters that it names.",
    record(
      {
        rules: list("Rule names. All by default."),
        policies: list("namespace/name of patch policies. * stands for any text."),
        ...requesters,
        reason: text("Why, for the record."),
        expires: { type: "string", format: "date-time", description: "Never by default." },
      },
      "reason",
    ),
  ),
  severities: {
    type: "object",
    description: "A new severity for each finding code named.",
    additionalProperties: choice("ignore drops the finding.", "error", "warning", "info", "ignore"),
  },
  failurePolicy: choice(
    "Whether what cannot be verified is a violation. Fail under restricted, and otherwise the server's setting by default.",
    "Fail",
    "Ignore",
  ),
  rewrite: list(
    "Rewrites to make in the selected policies.",
    { type: "string", enum: rewriteModes },
    rewriteModes.length,
  ),
});

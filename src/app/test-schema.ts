import type { JsonSchema } from "../lib/json-schema.js";

const text = (description?: string): JsonSchema => ({ type: "string", minLength: 1, description });
const texts = (description: string): JsonSchema => ({ type: "array", items: text(), description });
const whole = (minimum: number, maximum: number, description: string): JsonSchema => ({
  type: "integer",
  minimum,
  maximum,
  description,
});
const headers = (description: string): JsonSchema => ({
  type: "object",
  additionalProperties: { type: "string" },
  description,
});

const mostRepeats = 1000;

const stubs: JsonSchema = {
  type: "object",
  description: "What backends and auth services answer, by name, such as shop/authz. The default is 200.",
  additionalProperties: {
    type: "object",
    properties: {
      status: whole(200, 599, "An auth service allows with 200, fails from 500, and otherwise denies."),
      headers: headers("The headers of the answer."),
      body: { type: "string", description: "The body of the answer." },
      delayMs: whole(0, 60_000, "How long it waits before it answers."),
    },
  },
};

const expectation: JsonSchema = {
  type: "object",
  properties: {
    status: whole(100, 599, "The status of the answer."),
    closed: { type: "boolean", description: "The connection is closed with no answer." },
    headers: headers("Headers of the answer, with their exact values."),
    withoutHeaders: texts("Headers that the answer must not have."),
    body: text("Text that the answer's body must have."),
    backend: text("The backend that is reached, such as shop/web or shop/web:80, or none."),
    path: text("The path and query that the backend sees."),
    backendHeaders: headers("Headers that the backend sees, with their exact values."),
    withoutBackendHeaders: texts("Headers that the backend must not see."),
    atLeast: whole(1, mostRepeats, "How many of the repeats must be as expected. The default is all."),
  },
};

const request: JsonSchema = {
  type: "object",
  required: ["url", "expect"],
  properties: {
    url: text("An http:// or https:// URL, with the Gateway's port."),
    method: text("The default is GET."),
    headers: headers("The headers to send."),
    body: { type: "string", description: "The body to send." },
    from: text("The client's IP address."),
    claims: { type: "object", description: "The claims of a bearer token that the JWT providers take for signed." },
    clientCertificate: text("The DNS name or URI of a client certificate that the gateway trusts."),
    gateway: text("namespace/name, or a merged class. It is needed where several serve the URL."),
    repeat: whole(1, mostRepeats, "How many times to send it."),
    parallel: { type: "boolean", description: "Send the repeats at once." },
    stubs,
    expect: expectation,
  },
};

const testCase: JsonSchema = {
  type: "object",
  required: ["name"],
  properties: {
    name: text(),
    object: { type: "object", description: "A manifest to apply." },
    apply: texts("Files to apply."),
    delete: texts("Files whose objects are deleted."),
    as: text("The user who makes the change."),
    asGroups: texts("That user's groups."),
    now: { type: "string", format: "date-time", description: "The time of the change. The present by default." },
    expect: { type: "string", enum: ["admitted", "denied"], description: "A case with no requests must have it." },
    codes: texts("Finding codes that must be reported."),
    without: texts("Finding codes that must not be reported."),
    message: text("Text that some finding must have."),
    stubs,
    requests: { type: "array", items: request, description: "Sent in this order, after the change." },
  },
};

/** Of a `*.test.yaml` file. */
export const testFileSchema: JsonSchema = {
  type: "object",
  required: ["version", "cases"],
  properties: {
    version: { type: "integer", description: "The version of this format, which is 1." },
    resources: texts("The stored objects, as for --resources. Paths are relative to this file."),
    base: texts("As for --base."),
    configDump: texts("As for --config-dump."),
    stats: texts("As for --stats."),
    cases: { type: "array", items: testCase },
  },
};

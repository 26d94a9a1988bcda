import { describe, expect, test } from "vitest";
import { mutate } from "../../src/review/mutate.js";
import { signal, storing } from "../review/harness.js";
import { object, targeting } from "../twin/objects.js";
import { guardedBy, judged } from "./world.js";

const guarded = (spec = {}) => ({
  ...guardedBy({ profile: "restricted", failurePolicy: "Ignore", ...spec }),
  mayDo: async ({ username }) => username !== "red",
  options: { anyOrderRequesters: ["flux"] },
});
const by = (username?: string) => ({ requester: username ? { username, groups: [] } : undefined });
const key = "patchwarden.dev/locked";
const denyAll = { authorization: { defaultAction: "Deny" } };
const cors = { cors: { allowOrigins: ["https://a.example.com"] } };

const policy = (spec, lock?: string, id = "red/auth") =>
  object(
    "SecurityPolicy",
    id,
    { ...targeting("Gateway", "web"), ...spec },
    { annotations: lock ? { [key]: lock } : {} },
  );
const locked = policy(denyAll, "true");

test.each([
  ["an operator's protection is locked", "admin", { after: policy(denyAll) }, "true"],
  ["a tenant's is not", "red", { after: policy(denyAll) }, undefined],
  ["nor what Flux applies", "flux", { after: policy(denyAll) }, undefined],
  ["nor a mere setting", "admin", { after: policy(cors) }, undefined],
  ["nor a policy that an operator edits", "admin", { before: policy(cors), after: policy(denyAll) }, undefined],
  ["nor one that says so", "admin", { after: policy(denyAll, "false") }, "false"],
  ["nor one outside the tenants' namespaces", "admin", { after: policy(denyAll, "", "platform/auth") }, undefined],
])("%s", async (_name, author, change, lock) => {
  const { object: stored, findings } = await mutate({ change, ...by(author) }, guarded(), signal);
  expect(stored.metadata.annotations[key]).toBe(lock);
  expect(findings.map(({ code }) => code)).toEqual(lock === "true" ? ["PW723"] : []);
});

const relabelled = { ...locked, metadata: { ...locked.metadata, labels: { team: "red" } } };

test.each([
  ["a tenant deletes a locked policy", "red", { before: locked }, ["error PW627"]],
  ["a tenant edits it", "red", { before: locked, after: policy(cors, "true") }, ["error PW627"]],
  ["a tenant unlocks it", "red", { before: locked, after: policy(denyAll) }, ["error PW627"]],
  ["a tenant locks its own", "red", { after: locked }, ["error PW627"]],
  ["a tenant labels it", "red", { before: locked, after: relabelled }, []],
  ["an operator deletes it", "admin", { before: locked }, []],
  ["Flux creates it", "flux", { after: locked }, []],
  ["Flux deletes it", "flux", { before: locked }, ["warning PW627"]],
  ["a check of files deletes it", undefined, { before: locked }, ["warning PW627"]],
])("%s", async (_name, author, change, expected) => {
  const { codes } = await judged(change, guarded(), by(author));
  expect(codes.filter((code) => code.endsWith("PW627"))).toEqual(expected);
});

test("a named requester is denied where no API server can vouch for them", async () => {
  const { codes } = await judged({ before: locked }, { ...guarded(), mayDo: undefined }, by("ann"));
  expect(codes).toContain("error PW627");
});

describe("what a locked policy reads", () => {
  const localJWKS = { type: "ValueRef", valueRef: { group: "", kind: "ConfigMap", name: "keys" } };
  const jwt = { jwt: { providers: [{ name: "a", localJWKS }] } };
  const keys = (jwks: string) => ({ ...object("ConfigMap", "red/keys"), spec: undefined, data: { jwks } });
  const edit = { before: keys("old"), after: keys("new") };

  test.each([
    ["is locked with it", "true", "red", ["error PW627"]],
    ["but not for an operator", "true", "admin", []],
    ["and not without the lock", undefined, "red", []],
  ])("%s", async (_name, lock, author, expected) => {
    const { codes } = await judged(edit, storing(guarded(), policy(jwt, lock), edit.before), by(author));
    expect(codes.filter((code) => code.endsWith("PW627"))).toEqual(expected);
  });

  test.each([
    [undefined, ["warning PW629"]],
    ["platform", []],
  ])("is warned of if it is a Secret that the tenant can edit (namespace %s)", async (namespace, expected) => {
    const after = policy({ basicAuth: { users: { kind: "Secret", name: "users", namespace } } }, "true");
    const { codes } = await judged({ after }, guarded(), by("admin"));
    expect(codes.filter((code) => code.endsWith("PW629"))).toEqual(expected);
  });
});

test("it goes with its namespace", async () => {
  const collector = by("system:serviceaccount:kube-system:namespace-controller");
  const world = { ...guarded(), mayDo: async () => false };
  expect((await judged({ before: locked }, world, collector)).allowed).toBe(true);
});

test("a guardrail for other gateways leaves it alone", async () => {
  expect((await judged({ before: locked }, guarded({ gateways: ["other/*"] }), by("red"))).codes).toEqual([]);
});

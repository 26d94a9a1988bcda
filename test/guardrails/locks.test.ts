import { expect, test } from "vitest";
import { mutate } from "../../src/review/mutate.js";
import { signal } from "../review/harness.js";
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

test("it goes with its namespace", async () => {
  const collector = by("system:serviceaccount:kube-system:namespace-controller");
  const world = { ...guarded(), mayDo: async () => false };
  expect((await judged({ before: locked }, world, collector)).allowed).toBe(true);
});

test("a guardrail for other gateways leaves it alone", async () => {
  expect((await judged({ before: locked }, guarded({ gateways: ["other/*"] }), by("red"))).codes).toEqual([]);
});

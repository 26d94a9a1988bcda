import { describe, expect, test, vi } from "vitest";
import { defaultLimits } from "../../src/server/limits.js";
import { admissionReview, clean, harness, policy } from "./harness.js";

const nested = (depth) => JSON.parse(`${"[".repeat(depth)}${"]".repeat(depth)}`);

describe("what reaches the review", () => {
  const before = policy("shop", { priority: 1 });
  const requester = { username: "ada", groups: ["dev"] };

  test.each([
    ["a create", {}, { after: policy() }],
    ["an update", { operation: "UPDATE", oldObject: before }, { before, after: policy() }],
    ["a collection delete", { operation: "DELETE", name: "", object: null, oldObject: before }, { before }],
    [
      "an object that leaves its namespace to the request",
      { namespace: "shop", object: { ...policy(), metadata: { name: "buffers" } } },
      { after: policy() },
    ],
  ])("%s", async (_name, request, change) => {
    const validate = vi.fn(async () => clean);
    const { post, admitted } = harness({ validate });
    const { body } = await post("/validate?timeout=10s", request).expect(200).expect("content-type", /json/);
    expect(body).toEqual({
      apiVersion: "admission.k8s.io/v1",
      kind: "AdmissionReview",
      response: { uid: "7f0b", allowed: true, auditAnnotations: { outcome: "allowed" } },
    });
    expect(validate.mock.calls[0][0]).toEqual({ change, requester, dryRun: false });
    expect(admitted).toEqual([change]);
  });

  test("a dry run is reviewed but not remembered", async () => {
    const validate = vi.fn(async () => clean);
    const { answer, admitted } = harness({ validate });
    await answer("/validate", { dryRun: true });
    expect(validate.mock.calls[0][0].dryRun).toBe(true);
    expect(admitted).toEqual([]);
  });

  test.each([
    ["a status update", { operation: "UPDATE", subResource: "status", oldObject: before }],
    ["a connect", { operation: "CONNECT", object: { apiVersion: "v1", kind: "PodExecOptions" } }],
    ["another kind", { object: { ...policy(), apiVersion: "v1", kind: "Secret" } }],
    ["Istio's Gateway", { object: { ...policy(), apiVersion: "networking.istio.io/v1", kind: "Gateway" } }],
    ["a delete without its object", { operation: "DELETE", object: null }],
  ])("%s is admitted unread", async (_name, request) => {
    const unexpected = vi.fn();
    const { answer } = harness({ validate: unexpected, mutate: unexpected, admitted: unexpected });
    for (const path of ["/validate", "/mutate"])
      expect(await answer(path, request)).toEqual({
        uid: "7f0b",
        allowed: true,
        auditAnnotations: { outcome: "skipped" },
      });
    expect(unexpected).not.toHaveBeenCalled();
  });

  test("a review of two 3 MiB objects is taken", async () => {
    const large = policy("shop", { text: '[{,\\"'.repeat(440_000) });
    const response = await harness().answer("/validate", { operation: "UPDATE", object: large, oldObject: large });
    expect(response.allowed).toBe(true);
  });

  test("a __proto__ key stays an ordinary key", async () => {
    const validate = vi.fn(async () => clean);
    const metadata = '"metadata":{"name":"x","__proto__":{"polluted":true}}';
    const object = JSON.parse(`{"apiVersion":"${policy().apiVersion}","kind":"EnvoyPatchPolicy",${metadata}}`);
    await harness({ validate }).answer("/validate", { namespace: "shop", object });
    const seen = validate.mock.calls[0][0].change.after.metadata;
    expect(Object.keys(seen)).toEqual(["name", "__proto__", "namespace"]);
    expect(seen.polluted).toBeUndefined();
  });
});

describe("bad input is refused with its cause, and the next request is served", () => {
  const json = (request) => JSON.stringify(admissionReview(request));
  const oldVersion = JSON.stringify({ ...admissionReview(), apiVersion: "admission.k8s.io/v1beta1" });
  const badLabel = { ...policy(), metadata: { name: "x", labels: { team: 1 } } };

  test.each([
    ["an empty body", "", 400, "the body is empty"],
    ["cut-off JSON", json().slice(0, 60), 400, "not valid JSON"],
    ["a list", "[]", 400, "body must be object"],
    ["null", "null", 400, "body must be object"],
    ["another version", oldVersion, 400, "body.apiVersion must be equal to constant: admission.k8s.io/v1"],
    ["no uid", json({ uid: undefined }), 400, "body.request must have required property 'uid'"],
    ["an unknown operation", json({ operation: "PATCH" }), 400, "CREATE, UPDATE, DELETE, CONNECT"],
    ["a create with no object", json({ object: null }), 400, "body.request.object must be object"],
    ["an object with no kind", json({ object: {} }), 400, "body.request.object must have required property"],
    ["a label that is no text", json({ object: badLabel }), 400, "object.metadata.labels.team must be string"],
    ["an oversized body", " ".repeat(defaultLimits.bodyBytes + 1), 413, "larger than 7340032 bytes"],
    ["a million brackets", "[".repeat(1_000_000), 413, "more than 400000 JSON values"],
  ])("%s", async (_name, text, status, cause) => {
    const { http, answer, lines } = harness();
    for (const path of ["/validate", "/mutate"]) {
      const { body } = await http.post(path).type("json").send(text).expect(status);
      expect(body).toMatchObject({ kind: "Status", code: status, message: expect.stringContaining(cause) });
    }
    expect(lines.map(({ msg }) => msg)).toEqual(["request refused", "request refused"]);
    expect((await answer("/validate")).allowed).toBe(true);
  });

  test("the wrong content type, encoding, method or path", async () => {
    const { http } = harness();
    await http
      .post("/validate")
      .type("text")
      .send(json())
      .expect(415, /must be application\/json/);
    await http
      .post("/validate")
      .type("json")
      .set("content-encoding", "gzip")
      .send(json())
      .expect(415, /encoding/);
    await http.get("/validate").expect(405, /POST/).expect("allow", "POST");
    await http.get("/%zz").expect(404, /the routes are/);
  });
});

describe("an object nested past the limit", () => {
  const deep = policy("shop", { value: nested(300) });
  const unread = () => harness({ validate: () => expect.unreachable(), mutate: () => expect.unreachable() });

  test("is denied, since an HTTP error would let it in under a failure policy of Ignore", async () => {
    const body = JSON.stringify(admissionReview({ object: policy("shop", { value: "deep" }) }));
    const text = body.replace('"deep"', `${"[".repeat(100_000)}${"]".repeat(100_000)}`);
    const { response } = (await unread().http.post("/validate").type("json").send(text).expect(200)).body;
    expect(response).toMatchObject({
      allowed: false,
      status: { code: 403, message: expect.stringContaining("256 levels") },
    });
  });

  test("is left alone by the mutator", async () => {
    expect((await unread().answer("/mutate", { object: deep })).auditAnnotations.outcome).toBe("skipped");
  });

  test.each([
    ["deleted", { operation: "DELETE", object: null, oldObject: deep }],
    [
      "finalised",
      { operation: "UPDATE", object: { ...deep, metadata: { name: "x", deletionTimestamp: "2026-01-01T00:00:00Z" } } },
    ],
  ])("can still be %s", async (_name, request) => {
    const response = await unread().answer("/validate", request);
    expect(response).toMatchObject({ allowed: true, warnings: [expect.stringContaining("too deep to review")] });
  });
});

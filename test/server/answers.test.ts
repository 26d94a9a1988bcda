import jsonPatch from "fast-json-patch";
import { describe, expect, test } from "vitest";
import { catalogue } from "../../src/review/catalogue.js";
import { warningRoom } from "../../src/server/warnings.js";
import { harness, policy } from "./harness.js";

const codeOf = (category) => Object.keys(catalogue).find((code) => catalogue[code].category === category);
const finding = (category, severity, cause, fix?) => ({
  code: codeOf(category),
  category,
  severity,
  place: "spec",
  cause,
  fix,
});
const finds = (...findings) => ({
  validate: async () => ({ allowed: findings.every(({ severity }) => severity !== "error"), findings, drains: [] }),
});
const causes = (warnings) => warnings.map((warning) => warning.split("spec: ")[1]);

const missing = finding("gateway", "error", "no such listener", "use shop/edge/http");
const missingText = `[${missing.code}] spec: no such listener. Fix: use shop/edge/http`;
const drains = finding("drain", "info", "the listener drains");

describe("the validator", () => {
  test("denies with a plain 403 that holds the explanation, and still warns", async () => {
    const { answer, admitted } = harness(finds(missing, drains));
    const response = await answer("/validate");
    expect(response).toMatchObject({
      allowed: false,
      status: { code: 403, reason: "Forbidden", message: missingText },
    });
    expect(response.status.details).toBeUndefined();
    expect(causes(response.warnings)).toEqual(["the listener drains"]);
    expect(response.auditAnnotations).toEqual({ outcome: "denied", codes: `${missing.code},${drains.code}` });
    expect(admitted).toEqual([]);
  });

  test("gives each of several errors a line, up to a bound", async () => {
    const errors = Array.from({ length: 5000 }, (_, index) => finding("gateway", "error", `fault ${index}`));
    const { message } = (await harness(finds(...errors)).answer("/validate")).status;
    const [heading, ...lines] = message.split("\n");
    expect(heading).toBe("5000 problems:");
    expect(lines.at(-1)).toContain(`${5000 - lines.length + 1} more not shown`);
    expect(message.length).toBeLessThan(40_000);
  });

  test("in warn-only mode admits what it would deny, and says so first", async () => {
    const { answer, admitted } = harness({ ...finds(missing, drains), warnOnly: true });
    const response = await answer("/validate");
    expect(response).toMatchObject({ allowed: true, auditAnnotations: { outcome: "would-deny" } });
    expect(response.warnings[0]).toBe(`would be denied: ${missingText}`);
    expect(admitted).toHaveLength(1);
  });

  test("orders warnings by importance and leaves out notes that ask for nothing", async () => {
    const findings = [
      finding("advice", "info", "tip"),
      drains,
      finding("conflict", "info", "noted"),
      finding("advice", "warning", "fragile"),
      finding("conflict", "warning", "overridden"),
    ];
    const { warnings } = await harness(finds(...findings)).answer("/validate");
    expect(causes(warnings)).toEqual(["overridden", "fragile", "the listener drains", "tip"]);
  });

  test("keeps warnings whole, on one line each and within the API server's total", async () => {
    const many = Array.from({ length: 100 }, (_, index) =>
      finding("advice", "warning", `${index}\n\t${"x".repeat(200)}`),
    );
    const long = finding("conflict", "warning", "😀".repeat(9000), "the fix survives");
    const { warnings } = await harness(finds(...many, long)).answer("/validate");
    expect(warnings.join("").length).toBeLessThanOrEqual(4096 - warningRoom.mutate);
    expect(warnings.join("")).not.toMatch(/[\p{Cc}\p{Cs}]/u);
    expect(warnings[0]).toMatch(/….*Fix: the fix survives$/);
    expect(warnings.at(-1)).toContain(`${101 - warnings.length + 1} more not shown`);
  });
});

describe("the mutator", () => {
  const annotate = async ({ change: { after } }) => ({
    object: {
      ...after,
      metadata: { ...after.metadata, annotations: { "patchwarden.dev/x": "1" } },
      spec: { ops: [2] },
    },
    findings: [finding("advice", "info", "rewritten")],
  });

  test("answers with a patch that turns the submitted object into the new one", async () => {
    const object = { ...policy("shop", { ops: [1, 2] }), metadata: { generateName: "buffers-", namespace: "shop" } };
    const { answer, admitted } = harness({ mutate: annotate });
    const response = await answer("/mutate", { object });
    const patched = jsonPatch.applyPatch(object, JSON.parse(atob(response.patch)), true, false).newDocument;
    expect(patched).toEqual({
      ...object,
      metadata: { ...object.metadata, annotations: { "patchwarden.dev/x": "1" } },
      spec: { ops: [2] },
    });
    expect(response).toMatchObject({ allowed: true, patchType: "JSONPatch", auditAnnotations: { outcome: "mutated" } });
    expect(causes(response.warnings)).toEqual(["rewritten"]);
    expect(admitted).toEqual([]);
  });

  test("sends no patch fields when nothing changes, and never on a delete", async () => {
    const unchanged = await harness().answer("/mutate");
    const deletion = { operation: "DELETE", object: null, oldObject: policy() };
    const deleted = await harness({ mutate: annotate }).answer("/mutate", deletion);
    for (const response of [unchanged, deleted])
      expect(Object.keys(response)).toEqual(["uid", "allowed", "auditAnnotations"]);
  });
});

describe("our own failure", () => {
  const broken = () => Promise.reject(new TypeError("another tenant's route"));

  test("is a 500 from the validator, with the detail in the log alone", async () => {
    const { post, lines, admitted } = harness({ validate: broken });
    const { body } = await post("/validate").expect(500);
    expect(body.message).toBe('patchwarden could not review this: internal error, logged with uid "7f0b"');
    expect(lines).toMatchObject([
      { level: 50, uid: "7f0b", outcome: "failed", err: { message: "another tenant's route" } },
    ]);
    expect(admitted).toEqual([]);
  });

  test.each([
    ["/mutate", {}],
    ["/validate", { warnOnly: true }],
  ])("is a warning from %s with %o", async (path, options) => {
    const response = await harness({ validate: broken, mutate: broken, ...options }).answer(path);
    expect(response).toMatchObject({ allowed: true, warnings: [expect.stringContaining("internal error")] });
  });
});

test("each review leaves one log line without the object, and is counted", async () => {
  const { answer, http, lines } = harness(finds(missing));
  await answer("/validate", { object: policy("shop", { token: "hunter2" }) });
  await http.post("/validate").expect(415);
  const line = { kind: "EnvoyPatchPolicy", namespace: "shop", name: "buffers", user: "ada", outcome: "denied" };
  expect(lines).toMatchObject([{ ...line, msg: "review", codes: [missing.code] }, { msg: "request refused" }]);
  expect(JSON.stringify(lines)).not.toContain("hunter2");
  const { text } = await http.get("/metrics").expect(200);
  expect(text.split("\n")).toEqual(
    expect.arrayContaining([
      'patchwarden_reviews_total{webhook="validate",kind="EnvoyPatchPolicy",operation="CREATE",outcome="denied"} 1',
      `patchwarden_findings_total{code="${missing.code}",category="gateway",severity="error"} 1`,
      'patchwarden_review_duration_seconds_count{webhook="validate"} 1',
      'patchwarden_refused_requests_total{status="415"} 1',
      "patchwarden_reviews_pending 0",
    ]),
  );
});

test("a replica that is not ready says why, and is still alive", async () => {
  await harness().http.get("/readyz").expect(200, "ok\n");
  await harness().http.get("/readyz?twin").expect(503, "no twin\n");
  await harness({ twinReady: () => true })
    .http.get("/readyz?twin")
    .expect(200);
  const { http } = harness({ notReady: () => "shutting down" });
  await http.get("/readyz").expect(503, "shutting down\n");
  await http.get("/healthz").expect(200, "ok\n");
});

test("a stuck twin fails its own probe alone", async () => {
  await harness().http.get("/twinz").expect(200);
  const { http } = harness({ twinStuck: () => true });
  await http.get("/twinz").expect(503);
  await http.get("/readyz").expect(200);
});

import { describe, expect, test } from "vitest";
import { slim } from "../../src/adapters/cluster/slim.js";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { givenSecret } from "../../src/adapters/twin/view/given-secrets.js";
import { mayAlter } from "../../src/adapters/twin/view/relevance.js";
import { viewOf } from "../../src/adapters/twin/view/view.js";
import { MemoryStore } from "../../src/kube/store.js";
import { unusableSecretsOf } from "../../src/kube/unusable-secrets.js";
import { shop, storing, verdictOn } from "../review/harness.js";
import { add, onListener, policy } from "../support/policies.js";
import { controller, gateway, gatewayClass, httpListener, object } from "./objects.js";

const secret = (content, id = "shop/tls") => ({ ...object("Secret", id), ...content });
const valuesOf = (stringData) =>
  Object.fromEntries(
    Object.entries(givenSecret(secret({ stringData })).data).map(([key, value]) => [key, atob(value)]),
  );

describe("a Secret from files", () => {
  test("shows none of its values, but which are equal, empty or end in a line break", () => {
    const { a, b, c, empty, line } = valuesOf({
      a: "hunter2",
      b: "hunter2",
      c: "hunter3",
      empty: "",
      line: "hunter2\n",
    });
    expect([a, c].join()).not.toContain("hunter");
    expect([b, empty, line]).toEqual([a, "", `${a}\n`]);
    expect(c).not.toBe(a);
  });

  test("keeps the format of a password file, and its faults", () => {
    const lines = ["# staff", "ann:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g=", "ann:{SHA}short", "bob:$2y$05$abc", "carol"];
    const masked = valuesOf({ ".htpasswd": lines.join("\n") })[".htpasswd"];
    expect(masked).toMatch(/^# \S+\n([^:\s]+):\{SHA\}\w{27}=\n\1:\{SHA\}\w{5}\n[^:\s]+:\w{10}\n[^:\s]+$/);
    expect(masked).not.toMatch(/staff|ann:|W6ph|short|bob:|carol/);
  });

  test("keeps a certificate, and masks a key in the same file", () => {
    const block = (type: string, body: string) => `-----BEGIN ${type}-----\n${body}\n-----END ${type}-----\n`;
    const masked = valuesOf({ "tls.crt": block("CERTIFICATE", "cHVibGlj") + block("PRIVATE KEY", "c2VjcmV0") })[
      "tls.crt"
    ];
    expect(masked.startsWith(block("CERTIFICATE", "cHVibGlj"))).toBe(true);
    expect(masked).not.toContain("c2VjcmV0");
  });

  test.each([
    ["encrypted by SOPS", { data: { key: "ENC[AES256_GCM,data:abc=,type:str]" } }],
    ["a variable", { stringData: { key: "${API_KEY}" } }],
    ["a path into a vault", { stringData: { key: "<path:kv/data/shop#key>" } }],
    ["left for a controller to fill", { data: { "tls.crt": "", "tls.key": "" } }],
    ["not text", { stringData: { key: 5 } }],
  ])("gets a stand-in if its value is %s", (_, content) => expect(givenSecret(secret(content))).toBeNull());
});

describe("a Secret that the real controller cannot use", () => {
  const condition = (message: string, reason = "InvalidCertificateRef") => ({
    conditions: [{ type: "ResolvedRefs", status: "False", reason, message }],
  });

  test.each([
    [{ listeners: [condition("No valid secrets exist: certificate refs 0: Secret shop/tls does not exist.")] }],
    [{ listeners: [condition("No valid secrets exist: shop/tls must contain valid tls.crt and tls.key, unable to…")] }],
    [{ ancestors: [condition("BasicAuth: secret shop/tls does not exist.", "Invalid")] }],
    [{ ancestors: [condition("Secret tls not found in namespace shop.", "InvalidCACertificateRef")] }],
  ])("is known from %j, which the cache keeps", (status) => {
    expect(unusableSecretsOf(slim({ ...gateway(), status }))).toEqual(["Secret shop/tls"]);
  });

  const https = httpListener("https", 443, { protocol: "HTTPS", tls: { certificateRefs: [{ name: "tls" }] } });
  const healthy = gateway("shop/edge", { listeners: [https] });
  const lacking = { ...healthy, status: { listeners: [condition("Secret shop/tls does not exist.")] } };
  const viewWith = (...objects) =>
    viewOf("shop/edge", new MemoryStore([gatewayClass(), ...objects]), controller, loadRelease().crds);

  test("has no stand-in until the condition goes", () => {
    const view = viewWith(lacking);
    expect([view, viewWith(healthy)].map(({ objects }) => objects.has("Secret shop/tls"))).toEqual([false, true]);
    expect(mayAlter({ before: lacking, after: healthy }, view)).toBe(true);
  });

  test("is given as the reason why a patch finds no such listener", async () => {
    const stored = shop.objects.get("Gateway", "shop", "edge");
    const world = storing(shop, {
      ...stored,
      spec: { ...stored.spec, listeners: [{ ...https, name: "late" }] },
      status: lacking.status,
    });
    const { text } = await verdictOn(policy(onListener(add("/stat_prefix", "a"), "shop/edge/late")), world);
    expect(text).toMatch(/^\[PW102\].*while Secret shop.tls is missing or invalid.*await-target/);
  });

  test("has no stand-in once a change deletes it", () => {
    const store = new MemoryStore([gatewayClass(), healthy]);
    const view = viewOf("shop/edge", store, controller, loadRelease().crds, [{ before: secret({}) }]);
    expect(view.withheld).toEqual(["Secret shop/tls"]);
  });

  test("is shown when files bring it", () => {
    const brought = secret({ stringData: { key: "value" } });
    expect(mayAlter({ after: brought }, viewWith(lacking))).toBe(true);
    expect(viewWith(lacking, brought).objects.has("Secret shop/tls")).toBe(true);
  });
});

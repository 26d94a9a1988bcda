import { generateKeyPairSync } from "node:crypto";
import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { certificate, pemOf } from "../../src/lib/certificate.js";
import { check, file, patchwarden } from "../support/cli.js";
import { corpus, readCorpus } from "../support/corpus.js";
import { gateway, httpListener, object, route, service, targeting } from "../twin/objects.js";
import { bufferLimit } from "./live.js";
import { patchPolicy, tool } from "./stack/index.js";

const twin = () => ["--envoy-gateway", tool("envoy-gateway")];
const list = (...items) => file({ apiVersion: "v1", kind: "List", items });
const faultsOf = ({ findings }) => findings.filter(({ category }) => category !== "drain" && category !== "advice");

/** Whether the change is admitted, and each fault as code, policy and a part of its message. */
const recordedChanges = {
  "broken-policy-deleted": [true],
  "connection-limit-shifts-the-filter": [true, ["PW401", "shop/slashes", "ConnectionLimit has no field"]],
  "connection-limit-spares-a-pinned-patch": [true],
  "cors-shifts-the-router": [true, ["PW401", "shop/router-flag", "suppress_envoy_headers"]],
  "earlier-priority-shifts-a-stored-patch": [false, ["PW401", "shop/router-flag", ""]],
  "ext-auth-keepalive-by-patch": [true],
  "good-policy-beside-a-broken-one": [true, ["PW113", "shop/broken", ""]],
  "later-policy-overwrites-a-stored-one": [
    true,
    ["PW403", "shop/slashes", /KEEP_UNCHANGED.*REJECT_REQUEST|REJECT_REQUEST.*KEEP_UNCHANGED/],
  ],
  "later-priority-spares-a-stored-patch": [true],
  "listener-appended": [true],
  "listener-renamed": [true, ["PW401", "shop/slashes", "shop/edge/http"]],
  "longer-prefix-spares-a-pinned-patch": [true],
  "longer-prefix-takes-the-index": [
    true,
    ["PW402", "shop/api-timeout", /from route "httproute.shop.store.* to route "httproute.shop.orders/],
  ],
  "native-setting-hidden-by-a-patch": [true, ["PW404", "shop/slashes", "KEEP_UNCHANGED"]],
  "needed-cluster-deleted": [true, ["PW301", "shop/b-filter", ""]],
  "patched-route-deleted": [true, ["PW401", "shop/breaker", ""]],
  "update-leans-on-its-old-self": [false, ["PW103", "shop/p", ""]],
  "update-of-a-remove": [true],
  "update-of-an-added-listener": [true],
};

test.each(readdirSync(corpus("changes")))("the recorded change %s", async (name) => {
  const at = (path: string) => corpus(`changes/${name}/${path}`);
  const deleted = readCorpus(`changes/${name}/result.json`).operation === "DELETE";
  const sources = [...twin(), "--config-dump", at("config-dump.json"), "--resources", at("stored.yaml")];
  const [result] = await check(...sources, ...(deleted ? ["--delete"] : []), at("change.yaml"));
  const [allowed, ...faults] = recordedChanges[name];
  expect(faultsOf(result).map(({ code, policy, message }) => [code, policy, message])).toEqual(
    faults.map(([code, policy, text]) => [code, policy, expect.stringMatching(text)]),
  );
  expect(result.allowed).toBe(allowed);
});

const buffer = (listener: string) => patchPolicy("shop", "buffer", "edge", [bufferLimit(listener, 4096)]);
const site = [gateway(), service(), route("shop/web")];

test.each([
  ["shop/edge/http", true, []],
  ["shop/edge/htp", false, ["PW102"]],
])("plain manifests with no class and no cluster: a patch of %s", async (listener, allowed, codes) => {
  const [result] = await check(...twin(), "--resources", list(), list(buffer(listener), ...site));
  expect([result.allowed, faultsOf(result).map(({ code }) => code)]).toEqual([allowed, codes]);
});

test("check --all finds the stored policies that another naming scheme would break", async () => {
  const stored = [...twin(), "--all", "--resources", list(...site, buffer("shop/edge/http"))];
  expect(await check(...stored)).toMatchObject([{ name: "buffer", allowed: true }]);

  const settings = {
    apiVersion: "gateway.envoyproxy.io/v1alpha1",
    kind: "EnvoyGateway",
    extensionApis: { enableEnvoyPatchPolicy: true },
    runtimeFlags: { enabled: ["XDSNameSchemeV2"] },
  };
  const { status, stdout } = await patchwarden("check", ...stored, "--envoy-gateway-config", file(settings));
  expect([status, stdout]).toEqual([1, expect.stringMatching(/PW102.*"tcp-80"/s)]);
});

test("a new route is told which field of its new Backend is at fault", async () => {
  const spec = {
    endpoints: [{ fqdn: { hostname: "a.example", port: 443 } }],
    tls: { insecureSkipVerify: true, ciphers: ["AES128-SHA", "BOGUS"] },
  };
  const backendRefs = [{ group: "gateway.envoyproxy.io", kind: "Backend", name: "outside" }];
  const commit = list(object("Backend", "shop/outside", spec), route("shop/out", "/out", { rules: [{ backendRefs }] }));
  const results = await check(...twin(), "--resources", list(...site), commit);
  expect(results.flatMap(({ findings }) => findings)).toMatchObject([
    { code: "PW250", place: expect.stringMatching(/spec.tls.ciphers\[1\]$/) },
  ]);
});

test("a new Gateway is judged with the settings of its own EnvoyProxy", async () => {
  const proxy = object("EnvoyProxy", "shop/own", {
    luaValidation: "Disabled",
    telemetry: { metrics: { prometheus: { disable: true } } },
  });
  const infrastructure = { parametersRef: { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", name: "own" } };
  const created = list(gateway("shop/edge", { infrastructure, listeners: [httpListener("http", 19_001)] }));
  const lua = [{ type: "Inline", inline: "function envoy_on_request(handle) if end" }];
  const script = object("EnvoyExtensionPolicy", "shop/lua", { ...targeting("Gateway", "edge"), lua });
  const settings = file({
    apiVersion: "gateway.envoyproxy.io/v1alpha1",
    kind: "EnvoyGateway",
    extensionApis: { enableLua: true },
  });
  const stored = [...site.filter(({ kind }) => kind !== "Gateway"), proxy];
  const codesWith = async (...more) =>
    faultsOf(
      (await check(...twin(), "--envoy-gateway-config", settings, "--resources", list(...stored, ...more), created))[0],
    ).map(({ code }) => code);
  expect([await codesWith(), await codesWith(script)]).toEqual([[], ["PW220"]]);
});

describe("a Secret among the files", () => {
  const patched = [...site, buffer("shop/edge/http")];
  const secret = (name: string, stringData, type = "Opaque") => ({
    ...object("Secret", `shop/${name}`),
    spec: undefined,
    type,
    stringData,
  });

  test("drains a listener when an API key is rotated, and the keys are never printed", async () => {
    const apiKeyAuth = { credentialRefs: [{ name: "keys" }], extractFrom: [{ headers: ["x-key"] }] };
    const policy = object("SecurityPolicy", "shop/keys", { ...targeting("HTTPRoute", "web"), apiKeyAuth });
    const sources = [...twin(), "--resources", list(...patched, policy, secret("keys", { app: "hunter2" }))];
    const rotated = list(secret("keys", { app: "hunter3" }));
    expect((await check(...sources, rotated))[0].drains).toMatchObject([{ listener: "shop/edge/http" }]);
    for (const command of ["diff", "render"]) {
      const { stdout, stderr } = await patchwarden(command, ...sources, rotated);
      expect(stdout).toContain("shop/edge/http");
      expect(stdout + stderr).not.toMatch(/hunter|aHVudGVy/);
    }
  });

  test.each([
    ["ann:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g=\r\nbob:{SHA}qUqP5cyxm6YcTAhz05Hph5gvu9M=\r\n", false],
    ["ann:$2y$05$abc", true],
  ])("is a password file that Envoy Gateway turns down only if it is faulty: %j", async (users, isFaulty) => {
    const policy = object("SecurityPolicy", "shop/users", {
      ...targeting("HTTPRoute", "web"),
      basicAuth: { users: { name: "users" } },
    });
    const [{ findings }] = await check(
      ...twin(),
      "--resources",
      list(...site, secret("users", { ".htpasswd": users })),
      list(policy),
    );
    expect(findings.some(({ code }) => code === "PW121")).toBe(isFaulty);
  });

  test("is denied when Envoy would refuse its key", async () => {
    const tls = { certificateRefs: [{ name: "tls" }] };
    const edge = gateway("shop/edge", {
      listeners: [httpListener(), httpListener("https", 443, { protocol: "HTTPS", tls })],
    });
    const sources = [...twin(), "--resources", list(edge, ...patched.slice(1))];
    const verdictOn = async (modulusLength: number) => {
      const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength });
      const issued = certificate("a.example.com", publicKey, () => Buffer.alloc(64));
      const values = { "tls.crt": issued, "tls.key": pemOf(privateKey) };
      return (await check(...sources, list(secret("tls", values, "kubernetes.io/tls"))))[0];
    };
    expect(await verdictOn(2048)).toMatchObject({ allowed: true });
    expect(await verdictOn(1024)).toMatchObject({
      allowed: false,
      findings: [{ message: expect.stringContaining("2048") }],
    });
  });
});

test("a binary that is not Envoy Gateway is an error that names the cause", async () => {
  const { status, stderr } = await patchwarden(
    "check",
    "--envoy-gateway",
    "/bin/false",
    "--resources",
    list(),
    list(...site),
  );
  expect([status, stderr]).toEqual([2, expect.stringContaining("Envoy Gateway could not start")]);
});

import { describe, expect, test } from "vitest";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { Redactor } from "../../src/findings/redactor.js";
import { asker } from "../../src/review/opinion/ask.js";
import { decoys } from "../../src/review/opinion/decoys.js";
import { redactedText } from "../../src/review/opinion/redaction.js";
import { substitutes } from "../../src/review/opinion/substitutes.js";
import { Snapshot } from "../../src/xds/snapshot.js";
import { extension } from "../envoy/world.js";
import { patchwarden } from "../support/cli.js";
import { add, hcm, onCluster, onListener, onRoutes, policy, stored } from "../support/policies.js";
import { addFilter, faultyFilter, shop, timeout, unmodelledFilter, verdictOn } from "./support.js";

const stock = "6eb0d2d9/1.39.3/Clean/RELEASE/BoringSSL";

/** `answer` gives the text of a refusal, a whole answer, or nothing for a config that loads. */
function fakeEnvoy(answer = (_bootstrap: string) => undefined, build = stock) {
  const asked: string[] = [];
  return {
    asked,
    identify: async () => ({ kind: "found", build }),
    async validate(bootstrap: string) {
      asked.push(bootstrap);
      const given = await answer(bootstrap);
      return {
        build,
        ...(typeof given === "string" ? { kind: "refused", text: given } : (given ?? { kind: "loads" })),
      };
    },
  };
}

/** Refuses the first filter whose name starts with `faulty`. */
const strict = () => fakeEnvoy((bootstrap) => /"(faulty[\w-]*)"/.exec(bootstrap)?.[1]?.concat(" is wrong"));

const noProxies = { proxies: { current: async () => ({ proxies: [], problems: [] }) } };

describe("a refusal", () => {
  test("denies, with Envoy's words and the operation at fault", async () => {
    const operations = [timeout(), onCluster(add("/connect_timeout", "3s")), faultyFilter("faulty"), timeout("8s")];
    const { allowed, said } = await verdictOn(policy(operations), strict());
    expect(allowed).toBe(false);
    expect(said).toHaveLength(1);
    expect(said[0]).toMatchObject({
      code: "PW240",
      fix: expect.stringContaining("/http_filters/0/typed_config"),
      place: "spec.jsonPatches[2]",
      cause: 'the real Envoy refuses Listener "shop/edge/http": faulty is wrong',
    });
  });

  test("that was stored is a warning, and hides no new one in its own resource or another", async () => {
    const options = { stored: [stored(faultyFilter("faulty-old"), { priority: 10 })], ...noProxies };
    const harmless = await verdictOn(policy(timeout()), strict(), options);
    expect(harmless.said).toMatchObject([{ code: "PW240", severity: "warning", reason: "already-stored" }]);

    const same = await verdictOn(policy([timeout(), faultyFilter("faulty-new")]), strict(), options);
    expect(same.said[0]).toMatchObject({ severity: "error", place: "spec.jsonPatches[1]" });
    expect(same.said[0].cause).toContain("faulty-new");

    const other = await verdictOn(policy([timeout(), onCluster(add("/alt_stat_name", "faulty"))]), strict(), options);
    expect(other.said[0]).toMatchObject({ code: "PW240", severity: "error", place: "spec.jsonPatches[1]" });
  });

  test.each([
    ["removing", { op: "remove", path: "/virtual_hosts/0/routes/1" }],
    ["moving", { op: "move", from: "/virtual_hosts/0/routes/0", path: "/virtual_hosts/0/routes/1" }],
  ])("that was stored in one route is not held against %s another", async (_, operation) => {
    const route = (name) => ({ name, match: { prefix: "/a" }, direct_response: { status: 200 } });
    const routes = ["faulty", "b"].map((name, at) => onRoutes(add(`/virtual_hosts/0/routes/${at}`, route(name))));
    const verdict = await verdictOn(policy(onRoutes(operation)), strict(), { stored: [stored(routes)], ...noProxies });
    expect(verdict.allowed, verdict.text).toBe(true);
  });

  test("is found among more resources than can be asked about one by one", async () => {
    const names = Array.from({ length: 300 }, (_, at) => (at === 299 ? "faulty" : `c${at}`));
    const operations = names.map((name) => onCluster(add("", { name }), name));
    const { said } = await verdictOn(policy(operations), strict());
    expect(said[0]).toMatchObject({ code: "PW240", severity: "error", place: "spec.jsonPatches[299]" });
  });

  test("does not hold up the update that cures one of two", async () => {
    const before = stored([faultyFilter("faulty-a"), faultyFilter("faulty-b")]);
    const verdict = await verdictOn(stored([faultyFilter("faulty-a")]), strict(), { before, ...noProxies });
    expect(verdict.allowed).toBe(true);
  });

  test.each([
    [false, "error PW240"],
    [true, "warning PW841"],
  ])("by a crash, with a segmentation fault being %s, is the %s", async (isSegfault, expected) => {
    const envoy = fakeEnvoy((text) => (text.includes("7s") ? { kind: "aborted", text: "no", isSegfault } : undefined));
    const [{ severity, code }] = (await verdictOn(policy(timeout()), envoy)).said;
    expect(`${severity} ${code}`).toBe(expected);
  });

  test("is only a warning when Envoy does not say whether it is new", async () => {
    const envoy = fakeEnvoy((text) => (text.includes("7s") ? "no" : { kind: "unavailable", reason: "late" }));
    expect(await verdictOn(policy(timeout()), envoy)).toMatchObject({ allowed: true, codes: ["PW841"] });
  });
});

describe("beside a module", () => {
  const module = addFilter("dynamic_modules.v3.DynamicModuleFilter", { dynamic_module_config: { name: "a" } });
  const onModule = (answer) => fakeEnvoy((text) => (text.includes("DynamicModuleFilter") ? answer : undefined));

  test("a fault that Envoy meets before the decoy is denied", async () => {
    const { said } = await verdictOn(policy([timeout(), module]), onModule("not in this place"));
    expect(said[0]).toMatchObject({ code: "PW240", severity: "error", place: "spec.jsonPatches[1]" });
  });

  test.each([
    ["loads", undefined],
    ["does not find the decoy", "libpatchwarden-stand-in.so not found"],
    ["crashes", { kind: "aborted", text: "no", isSegfault: false }],
    ["is late", { kind: "unavailable", reason: "late" }],
  ])("it stays unverified when Envoy %s", async (_, answer) => {
    expect(await verdictOn(policy(module), onModule(answer))).toMatchObject({ allowed: true, codes: ["PW831"] });
  });
});

describe("the rules' answer stands", () => {
  test.each([
    ["absent", { identify: async () => ({ kind: "unavailable", reason: "no pod is ready" }) }, "no pod is ready"],
    ["late", fakeEnvoy(() => ({ kind: "unavailable", reason: "it is late" })), "it is late"],
    ["of another version", fakeEnvoy(() => "no", stock.replace("1.39", "1.40")), "proxies run 1.39"],
    ["a contrib build", fakeEnvoy(() => "no", stock.replace(".3/", ".3-contrib/")), "another build"],
    ["a FIPS build", fakeEnvoy(() => "no", `${stock}-FIPS`), "another build"],
    ["replaced meanwhile", fakeEnvoy(() => ({ kind: "loads", build: "other" })), "replaced"],
  ])("when Envoy is %s", async (_, envoy, reason) => {
    const verdict = await verdictOn(policy(unmodelledFilter), envoy);
    expect(verdict).toMatchObject({ allowed: true, codes: ["PW832", "PW840"] });
    expect(verdict.text).toContain(reason);
    expect((await verdictOn(policy(timeout()), envoy, { options: { failClosed: true } })).allowed).toBe(true);
  });

  test("when they deny, and Envoy is then not asked", async () => {
    const envoy = fakeEnvoy();
    expect((await verdictOn(policy(timeout("-1s")), envoy)).allowed).toBe(false);
    expect(envoy.asked).toEqual([]);
  });
});

describe("what Envoy loads", () => {
  test("is no longer unverified, even when failing closed", async () => {
    const options = { options: { failClosed: true } };
    expect((await verdictOn(policy(unmodelledFilter), undefined, options)).allowed).toBe(false);
    expect(await verdictOn(policy(unmodelledFilter), fakeEnvoy(), options)).toMatchObject({ allowed: true, codes: [] });
  });

  test.each([
    ["a script", addFilter("lua.v3.Lua", { default_source_code: { inline_string: "x = os.getenv('A') + 1" } })],
    ["a file", addFilter("grpc_json_transcoder.v3.GrpcJsonTranscoder", { proto_descriptor: "/a", services: ["a"] })],
    ["discovery", onRoutes(add("/vhds", { config_source: { ads: {} } }))],
  ])("stays unverified where it depends on %s", async (_, operation) => {
    const { codes } = await verdictOn(policy(operation), undefined);
    expect(codes).not.toEqual([]);
    expect((await verdictOn(policy(operation), fakeEnvoy())).codes).toEqual(codes);
  });

  test("overrules the rules on a version that they were not proved on, and its drain is then announced", async () => {
    const release = { ...shop.release, stockBuild: () => loadRelease("v1.8.3").stockBuild("1.38") };
    const format = { text_format_source: { inline_string: "%RESPONSE_CODEE%" } };
    const after = policy(onListener(add(`${hcm}/local_reply_config`, { body_format: format })));
    const refused = await verdictOn(
      after,
      fakeEnvoy(() => "no"),
      { release },
    );
    expect(refused).toMatchObject({ allowed: false, codes: ["PW207"], drains: [] });
    expect(await verdictOn(after, fakeEnvoy(), { release })).toMatchObject({ allowed: true, drains: [{}] });
    expect((await verdictOn(after, fakeEnvoy())).allowed).toBe(false);
  });
});

describe("what is sent", () => {
  test("is only what changed, with one of the routes that a selector edits alike", async () => {
    const envoy = fakeEnvoy();
    const jsonPath = "$.virtual_hosts[*].routes[*].route";
    await verdictOn(policy(onRoutes({ ...add("/idle_timeout", "77s"), jsonPath })), envoy);
    const { listeners, clusters } = JSON.parse(envoy.asked[0]).static_resources;
    expect(listeners).toHaveLength(1);
    expect(envoy.asked[0]).toContain("77s");
    expect(clusters.filter(({ type }) => type)).toEqual([]);
  });

  test("is asked once, and two runs at most are under way", async () => {
    let [running, most] = [0, 0];
    const envoy = fakeEnvoy(async () => {
      most = Math.max(most, ++running);
      await new Promise((resolve) => setImmediate(resolve));
      running--;
    });
    const reviews = () => Promise.all([1, 2, 3, 4, 5].map((n) => verdictOn(policy(timeout(`${n}s`)), envoy)));
    await reviews();
    await reviews();
    expect([envoy.asked.length, most]).toEqual([5, 2]);
  });

  test("waits its turn for a patch, but not behind many others for another kind, nor past the deadline", async () => {
    const [envoy, deadline] = [fakeEnvoy(() => new Promise(() => undefined)), new AbortController()];
    const ask = (at, isPatch) => asker(envoy, { build: stock, tenant: "a", isPatch, signal: deadline.signal })(`${at}`);
    const patches = Array.from({ length: 20 }, (_, at) => ask(at, true));
    expect((await ask(20, false)).reason).toContain("busy");
    deadline.abort();
    expect((await patches.at(-1)).reason).toContain("in time");
  });

  const file = { filename: "/canary" };
  const text = { inline_string: "canary" };
  const lua = { inline_string: "-- canary" };
  const onRoute = (fields) => onRoutes(add("/virtual_hosts/0/routes/0", { match: { prefix: "/x" }, ...fields }));
  const log = (fields) =>
    onListener(add(`${hcm}/access_log`, [extension("access_loggers.file.v3.FileAccessLog", fields)]));
  const tls = (common_tls_context) =>
    onCluster(
      add("/transport_socket", extension("transport_sockets.tls.v3.UpstreamTlsContext", { common_tls_context })),
    );
  const struct = (type, value) =>
    onListener(
      add(`${hcm}/http_filters/0`, {
        name: "a",
        typed_config: { "@type": "type.googleapis.com/xds.type.v3.TypedStruct", type_url: `x/${type}`, value },
      }),
    );

  test.each([
    ["Lua", addFilter("lua.v3.Lua", { inline_code: "-- canary", source_codes: { a: lua, b: file } })],
    ["Lua in a TypedStruct", struct("envoy.extensions.filters.http.lua.v3.Lua", { defaultSourceCode: lua })],
    ["Wasm", addFilter("wasm.v3.Wasm", { config: { name: "a", vm_config: { code: { local: file } } } })],
    ["a module", addFilter("dynamic_modules.v3.DynamicModuleFilter", { dynamic_module_config: { name: "canary" } })],
    [
      "a module's file",
      addFilter("dynamic_modules.v3.DynamicModuleFilter", { dynamic_module_config: { module: { local: file } } }),
    ],
    [
      "a remote module",
      addFilter("dynamic_modules.v3.DynamicModuleFilter", {
        dynamic_module_config: {
          module: {
            remote: { http_uri: { uri: "http://canary/", cluster: "canary", timeout: "1s" }, sha256: "canary" },
          },
        },
      }),
    ],
    [
      "Google's client",
      addFilter("ext_authz.v3.ExtAuthz", { grpc_service: { google_grpc: { target_uri: "canary", stat_prefix: "a" } } }),
    ],
    [
      "a served folder",
      addFilter("file_server.v3.FileServerConfig", {
        manager_config: { thread_pool: {} },
        path_mappings: [{ request_path_prefix: "/", file_path_prefix: "/canary" }],
        directory_behaviors: [{ default_file: "canary" }],
      }),
    ],
    ["a log file", log({ path: "/canary" })],
    [
      "a file in a format",
      log({
        path: "/dev/stdout",
        log_format: {
          text_format: "%FILE_CONTENT(/canary)%",
          formatters: [extension("formatter.file_content.v3.FileContent")],
        },
      }),
    ],
    ["a body from a file", onRoute({ direct_response: { status: 200, body: file } })],
    ["a variable", onRoute({ direct_response: { status: 200, body: { environment_variable: "canary" } } })],
    ["TLS files", tls({ tls_certificates: [{ certificate_chain: file, private_key: file, password: text }] })],
    [
      "a secret's source",
      tls({
        tls_certificate_sds_secret_configs: [{ name: "a", sds_config: { path_config_source: { path: "/canary" } } }],
      }),
    ],
    ["passwords", addFilter("basic_auth.v3.BasicAuth", { users: { inline_string: `canary:{SHA}${"A".repeat(27)}=` } })],
    [
      "API keys",
      addFilter("api_key_auth.v3.ApiKeyAuth", {
        credentials: [{ key: "canary", client: "a" }],
        key_sources: [{ header: "a" }],
      }),
    ],
  ])("holds nothing of %s", async (_, operation) => {
    const envoy = fakeEnvoy();
    await verdictOn(policy(operation), envoy);
    expect(envoy.asked).not.toEqual([]);
    expect(envoy.asked.join()).not.toContain("canary");
  });

  test("each substitute and decoy is for a field of the newest schema", () => {
    const { schema } = loadRelease("v1.10.0");
    const fields = schema.messageNames().flatMap((name) => schema.message(name).fields);
    const keys = new Set(fields.flatMap(({ name, parent }) => [name, `${parent.name}.${name}`]));
    expect(Object.keys({ ...substitutes, ...decoys }).filter((key) => !keys.has(key))).toEqual([]);
  });
});

describe("Envoy's text", () => {
  test("shows no inline data or header value, whole or in part, and no quoted message", async () => {
    const headers = [{ header: { key: "authorization", value: "Bearer swordfish99" } }];
    const envoy = fakeEnvoy((text) =>
      text.includes("swordfish") ? "bad authorization 'Bearer swordf...'\nname: \"whole config\"" : undefined,
    );
    const { said } = await verdictOn(policy(onRoutes(add("/request_headers_to_add", headers))), envoy);
    expect(said[0].cause).toMatch(/: bad .*\[redacted\]/);
    expect(said[0].cause).not.toMatch(/Bearer|sword|whole config/);
  });

  test.each([
    ["Envoy", "Bearer hunter2pw", "PW240"],
    ["the rules", "Bearer hunter2pw(", "PW206"],
  ])("shows no pattern for a credential that is refused by %s", async (_, regex, code) => {
    const headers = [{ name: "authorization", string_match: { safe_regex: { regex } } }];
    const envoy = fakeEnvoy((text) => (text.includes(regex) ? `bad regex ${regex}` : undefined));
    const { codes, text } = await verdictOn(
      policy(onRoutes(add("/virtual_hosts/0/routes/0/match/headers", headers))),
      envoy,
    );
    expect(codes).toEqual([code]);
    expect(text).not.toContain("hunter2pw");
  });

  test("shows a tenant nothing of another namespace's route", () => {
    const config = { base: Snapshot.of({}) };
    const route = (namespace, regex) => ({ name: `httproute/${namespace}/a/rule/0`, match: { safe_regex: { regex } } });
    const node = { virtual_hosts: [{ routes: [route("red", "/merger"), route("blue", "/own")] }] };
    const wordsFor = (namespace) =>
      redactedText(
        "httproute/red/a/rule/0 has /merger, unlike /own",
        [{ type: "RouteConfiguration", name: "infra/edge/http", node }],
        new Redactor({ namespace, gateway: "infra/edge", before: config, after: config }),
      );
    expect(wordsFor("blue")).toBe("httproute/[redacted]/a/rule/0 has /[redacted], unlike /own");
    expect(wordsFor("infra")).toBe("httproute/red/a/rule/0 has /merger, unlike /own");
  });
});

test("serve takes no --envoy, and a path that is no program is an error", async () => {
  expect((await patchwarden("serve", "--envoy", "/bin/true")).stderr).toContain("unknown option");
  expect((await patchwarden("check", "--all", "--envoy", "")).stderr).toContain("--envoy is empty");
  const missing = await patchwarden(
    "check",
    "--envoy",
    "/no/envoy",
    "--all",
    "--resources",
    "docs/example/gateway.yaml",
  );
  expect(missing).toMatchObject({ status: 2, stderr: expect.stringContaining("/no/envoy") });
});

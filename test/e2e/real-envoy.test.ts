import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { localEnvoy } from "../../src/adapters/envoy/local.js";
import { runDirectly } from "../../src/adapters/envoy/run.js";
import { realEnvoy } from "../../src/adapters/envoy/validate.js";
import { cluster, extension, manager, router } from "../envoy/world.js";
import { addFilter, faultyFilter, timeout, unmodelledFilter, verdictOn } from "../opinion/support.js";
import { corpus, readCorpus } from "../support/corpus.js";
import { add, hcm, onListener, onRoutes, patch, policy } from "../support/policies.js";
import { patchwarden, scratchDirectory, stopAll, tool } from "./stack/index.js";
import { gatewayVersion } from "./stack/tools.js";

afterAll(stopAll);

// The corpus was recorded on this release, and another Envoy is not asked about its proxies.
describe.runIf(gatewayVersion.startsWith("v1.9."))("the real Envoy", () => {
  test("check --envoy denies what only Envoy refuses, and settles what it loads", async () => {
    const check = (operations, ...flags) => {
      const file = join(scratchDirectory("opinion"), "policy.json");
      writeFileSync(file, JSON.stringify(policy(operations)));
      const sources = ["--config-dump", corpus("worlds/shop/config-dump.json")];
      return patchwarden(["check", ...sources, "--resources", corpus("worlds/shop/stored.yaml"), ...flags, file]);
    };
    const faulty = [timeout(), faultyFilter()];
    expect(await check(faulty)).toMatchObject({ code: 0, stdout: expect.stringContaining("PW832") });
    const denied = await check(faulty, "--envoy", tool("envoy"));
    expect(denied.code).toBe(1);
    expect(denied.stdout).toMatch(/PW240.*spec\.jsonPatches\[1\].*descriptor/s);
    const settled = await check([unmodelledFilter], "--envoy", tool("envoy"), "--fail-closed");
    expect(settled).toMatchObject({ code: 0, stdout: expect.not.stringContaining("PW8") });
  });

  test("adds nothing to the verdict on a recorded patch that loads", async () => {
    const envoy = await localEnvoy(tool("envoy"));
    const cases = readdirSync(corpus("patches")).map((name) => ({ name, ...readCorpus(`patches/${name}`) }));
    const loading = cases.filter(({ outcome }) => outcome === "applied");
    const verdicts = await Promise.all(loading.map(({ policy }) => verdictOn(policy, envoy)));
    expect(loading.length).toBeGreaterThan(50);
    expect(verdicts.filter(({ text }) => /PW240|PW84[01]/.test(text)).map(({ text }) => text)).toEqual([]);
  });

  test("loads a DNS cluster that has a secret which it is not sent", async () => {
    const sds_config = { path_config_source: { path: "/sds/xds-certificate.json" } };
    const common_tls_context = { tls_certificate_sds_secret_configs: [{ name: "xds_certificate", sds_config }] };
    const transport_socket = extension("transport_sockets.tls.v3.UpstreamTlsContext", { common_tls_context });
    const added = patch("Cluster", "added", add("", cluster({ type: "STRICT_DNS", transport_socket })));
    expect((await verdictOn(policy(added), await localEnvoy(tool("envoy")))).codes).toEqual([]);
  });

  test("runs no script and opens no file of a patch, even outside the sandbox", async () => {
    const folder = scratchDirectory("canary");
    const [secret, made] = [join(folder, "secret"), join(folder, "made")];
    writeFileSync(secret, "error('canary-content')");
    const script = { inline_string: `io.open("${made}", "w"):close() error(io.open("${secret}"):read("*a"))` };
    const luaMatcher = { custom: extension("string_matcher.lua.v3.Lua", { source_code: { filename: secret } }) };
    const operations = [
      addFilter("lua.v3.Lua", { default_source_code: script }),
      addFilter("lua.v3.Lua", { source_codes: { a: { filename: secret } } }),
      onListener(add(`${hcm}/access_log`, [extension("access_loggers.file.v3.FileAccessLog", { path: made })])),
      onRoutes(add("/virtual_hosts/0/routes/0/match/headers", [{ name: "a", string_match: luaMatcher }])),
    ];
    const direct = realEnvoy(runDirectly(tool("envoy")));
    const answers = [];
    const envoy = {
      identify: direct.identify,
      validate: async (bootstrap, signal) => (answers[answers.length] = await direct.validate(bootstrap, signal)),
    };
    for (const operation of operations) {
      const { allowed, codes } = await verdictOn(policy(operation), envoy);
      expect({ allowed, codes }).toMatchObject({
        allowed: true,
        codes: expect.arrayContaining([expect.stringMatching(/^PW83/)]),
      });
    }
    expect(answers.map(({ kind }) => kind)).toEqual(operations.map(() => "loads"));
    expect(existsSync(made)).toBe(false);

    // The canary works: without the stand-ins, Envoy runs the script and quotes the file.
    const http_filters = [extension("filters.http.lua.v3.Lua", { default_source_code: script }), router];
    const listener = manager({ route_config: {}, http_filters });
    const bare = JSON.stringify({ static_resources: { listeners: [listener] } });
    expect((await direct.validate(bare, new AbortController().signal)).text).toContain("canary-content");
    expect(existsSync(made)).toBe(true);
  });
});

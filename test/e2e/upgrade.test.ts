import { expect, test } from "vitest";
import { file, patchwarden } from "../support/cli.js";
import { add, hcm, onListener, policy } from "../support/policies.js";
import { gateway, object, route, service, targeting } from "../twin/objects.js";
import { tool } from "./stack/index.js";
import { gatewayVersion } from "./stack/tools.js";

const list = (...items) => file({ apiVersion: "v1", kind: "List", items });
const site = [gateway(), gateway("shop/unpatched"), service(), route("shop/web")];
const patching = (name: string, operation) => policy(onListener(operation), { name });
const settings = (more = {}) =>
  file({
    apiVersion: "gateway.envoyproxy.io/v1alpha1",
    kind: "EnvoyGateway",
    extensionApis: { enableEnvoyPatchPolicy: true },
    ...more,
  });

async function upgrade(...args: string[]) {
  const { status, stdout, stderr } = await patchwarden("upgrade", "-o", "json", ...args);
  if (status === 2) throw new Error(stderr);
  const { results, gateways } = JSON.parse(stdout);
  const errorsOf = ({ findings }) => [
    ...new Set(findings.filter(({ severity }) => severity === "error").map(({ code }) => code)),
  ];
  return {
    status,
    errors: Object.fromEntries(results.map((result) => [result.name, errorsOf(result)])),
    drains: gateways.flatMap(({ drains }) => drains.map(({ listener }) => listener)),
  };
}

const serverName = patching("server-name", add(`${hcm}/server_name`, "edge"));

test("another name scheme breaks a patch of a listener, and drains every gateway", async () => {
  const today = ["--envoy-gateway", tool("envoy-gateway"), "--resources", list(...site), list(serverName)];
  expect(await upgrade(...today, "--to-config", settings())).toEqual({
    status: 0,
    errors: { "server-name": [] },
    drains: [],
  });
  expect(await upgrade(...today, "--to-config", settings({ runtimeFlags: { enabled: ["XDSNameSchemeV2"] } }))).toEqual({
    status: 1,
    errors: { "server-name": ["PW102"] },
    drains: ["shop/edge/http", "shop/unpatched/http"],
  });
});

test.runIf(gatewayVersion.startsWith("v1.10."))(
  "v1.10 moves Lua scripts to the routes, and renames their filters",
  async () => {
    const inline = (text: string) => `function envoy_on_request(handle) handle:logInfo("${text}") end`;
    const script = object("EnvoyExtensionPolicy", "shop/log", {
      ...targeting("HTTPRoute", "web"),
      lua: [{ type: "Inline", inline: inline("native") }],
    });
    const named = "$..http_filters[?(@.name == 'envoy.filters.http.lua/envoyextensionpolicy/shop/log/lua/0')]";
    const stored = list(
      ...[...site, script, serverName],
      patching("by-name", { ...add("/typed_config/stat_prefix", "log"), jsonPath: named }),
      patching(
        "script",
        add(`${hcm}/http_filters/0/typed_config/default_source_code`, { inline_string: inline("patched") }),
      ),
    );
    const config = settings({ extensionApis: { enableEnvoyPatchPolicy: true, enableLua: true } });
    const binaries = ["--envoy-gateway", tool("envoy-gateway", "v1.9"), "--to", tool("envoy-gateway")];
    expect(await upgrade(...binaries, "--envoy-gateway-config", config, "--resources", stored)).toEqual({
      status: 1,
      errors: { "server-name": [], "by-name": ["PW105"], script: ["PW951"] },
      drains: expect.arrayContaining(["shop/edge/http"]),
    });
  },
);

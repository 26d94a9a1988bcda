import { expect, test } from "vitest";
import { twinSettings } from "../../src/adapters/twin/settings.js";
import { controllerWith } from "./objects.js";

test("settings that shape the config are kept, and those that reach outside are not", () => {
  const shaping = { runtimeFlags: { enabled: ["XDSNameSchemeV2"] }, rateLimit: { backend: { type: "Redis" } } };
  const kubernetes = { deploy: { type: "GatewayNamespace" }, proxyTopologyInjector: { disabled: true } };
  const controller = controllerWith({
    ...shaping,
    envoyProxy: { preserveRouteOrder: true, luaValidation: "Strict" },
    telemetry: { metrics: { sinks: [{ type: "OpenTelemetry" }] } },
    provider: { type: "Kubernetes", kubernetes },
  });
  const settings = twinSettings(controller, false);
  expect(settings).toMatchObject({
    ...shaping,
    envoyProxy: { preserveRouteOrder: true, luaValidation: "InsecureSyntax" },
    provider: { kubernetes: { proxyTopologyInjector: { disabled: true } } },
  });
  expect(settings).not.toHaveProperty("telemetry");
  expect(settings).not.toHaveProperty("provider.kubernetes.deploy");
});

test.each([
  ["none of an extension server's hooks by default", false, { pre: ["Route"] }],
  ["the hooks before the patches when the operator opts in", true, { post: ["HTTPListener"] }],
])("the twin calls %s, and never the server itself", (_, call, xdsTranslator) => {
  const extensionManager = {
    hooks: { xdsTranslator: { post: ["HTTPListener", "Translation"] } },
    service: { fqdn: { hostname: "extension.example.com", port: 5005 } },
  };
  expect(twinSettings(controllerWith({ extensionManager }), call).extensionManager).toEqual({
    resources: [],
    hooks: { xdsTranslator },
    service: { ip: { address: "127.0.0.1", port: 18011 } },
  });
});

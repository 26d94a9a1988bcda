import { afterAll, beforeAll, expect, test } from "vitest";
import { richWorld } from "../twin/rich-world.js";
import { bufferLimit, codesIn, expectAdmitted, expectDenied, served, startGuardedStack } from "./live.js";
import {
  eventually,
  gatewayClass,
  httpGateway,
  httpRoute,
  namespace,
  patchPolicy,
  patchwarden,
  startEnvoy,
  startEnvoyGateway,
  startExtensionServer,
  stopAll,
  tool,
} from "./stack/index.js";

// One webhook runs throughout, and has to follow the controller from one set of settings to the next.
let api, backend, account, controller, untilReview;

beforeAll(async () => {
  ({ api, backend, account, controller, untilReview } = await startGuardedStack());
  await api.mustApply(gatewayClass("eg"));
});
afterAll(stopAll);

async function restartController(settings) {
  await controller.stop();
  controller = await startEnvoyGateway(api, settings);
}

async function startSite(name) {
  const route = httpRoute(name, "web", { gateway: "edge", service: "web" });
  await api.mustApply([namespace(name), backend.service(name, "web"), httpGateway(name, "edge"), route]);
  return startEnvoy(api, `${name}/edge`);
}

test("no drift is reported for a policy that edits every resource of the rich world", async () => {
  await api.mustApply(richWorld());
  const envoy = await startEnvoy(api, "rich/rich");
  const resources = await eventually(async () => {
    const found = await served(envoy);
    expect(Object.values(found).map((byName) => Object.keys(byName).length)).toEqual([8, 4, 18]);
    return found;
  });
  const fields = {
    Listener: { path: "/stat_prefix", value: "edited" },
    RouteConfiguration: { path: "/max_direct_response_body_size_bytes", value: 8192 },
    Cluster: { path: "/alt_stat_name", value: "edited" },
  };
  const patches = Object.entries(fields).flatMap(([type, field]) =>
    Object.keys(resources[type]).map((name) => ({ type, name, op: "add", ...field })),
  );
  const input = JSON.stringify(patchPolicy("rich", "everything", "rich", patches));
  const check = ["check", "-", "-o", "json", "--envoy-gateway", tool("envoy-gateway")];
  await eventually(async () => {
    const { code, stdout, stderr } = await patchwarden(check, { ...account, input });
    expect(code, stdout + stderr).toBe(0);
    const [{ findings, drains }] = JSON.parse(stdout).results;
    expect(findings.filter(({ code }) => code.startsWith("PW8"))).toEqual([]);
    expect(drains.map(({ connections }) => connections)).toEqual(Array(8).fill(0));
  });
  await envoy.stop();
});

test("under XDSNameSchemeV2 the old listener name is denied, and the new one applies", async () => {
  const envoy = await startSite("shop");
  const policy = (listener) => patchPolicy("shop", "buffer", "edge", [bufferLimit(listener, 4096)]);
  await untilReview(policy("shop/edge/http"), expectAdmitted);

  await restartController({ runtimeFlags: { enabled: ["XDSNameSchemeV2"] } });
  await envoy.stop();
  const renamed = await startEnvoy(api, "shop/edge");
  await untilReview(policy("shop/edge/http"), (outcome) => expectDenied(outcome, /\[PW102\].*"tcp-80"/));
  await untilReview(policy("tcp-80"), expectAdmitted);
  await api.mustApply(policy("tcp-80"));
  await eventually(async () => (await served(renamed)).Listener["tcp-80"].per_connection_buffer_limit_bytes === 4096);
});

test("what an extension server changes is drift, and what it adds after the patches cannot be patched", async () => {
  const extension = await startExtensionServer({ bufferLimit: 12_345, cluster: "from-extension" });
  await restartController(extension.settings);
  const envoy = await startSite("extended");
  await eventually(async () => {
    const { Listener, Cluster } = await served(envoy);
    expect(Listener["extended/edge/http"].per_connection_buffer_limit_bytes).toBe(12_345);
    expect(Cluster).toHaveProperty("from-extension");
  });

  const policy = (patch) => patchPolicy("extended", "patch", "edge", [patch]);
  await untilReview(policy(bufferLimit("extended/edge/http", 4096)), ({ code, warnings }) => {
    expect([code, codesIn(warnings)]).toEqual([0, expect.arrayContaining(["PW804"])]);
  });
  const onAdded = policy({ type: "Cluster", name: "from-extension", op: "add", path: "/alt_stat_name", value: "x" });
  await untilReview(onAdded, (outcome) => expectDenied(outcome, /\[PW116\]/));

  // Only the twin is shown a dry run, so the extension server would hear of this Gateway from nobody else.
  await api.mustApply(policy(bufferLimit("extended/edge/http", 4096)));
  const proposed = httpGateway("extended", "edge");
  proposed.spec.listeners[0].name = "proposed";
  await untilReview(proposed, ({ warnings }) => expect(codesIn(warnings)).toContain("PW401"));
  expect(extension.requests.filter((request) => request.includes("proposed"))).toEqual([]);
});

test("when the controller has patch policies off, a policy is told so", async () => {
  await restartController({ extensionApis: { enableEnvoyPatchPolicy: false } });
  const policy = patchPolicy("shop", "ignored", "edge", [bufferLimit("shop/edge/http", 4096)]);
  await untilReview(policy, ({ warnings }) => expect(codesIn(warnings)).toContain("PW115"));
});

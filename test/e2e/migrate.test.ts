import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { openSources } from "../../src/app/sources.js";
import { diffText } from "../../src/features/diff/text.js";
import { differencesOf, planMigration } from "../../src/features/migrate/plan.js";
import { nativeCases, nativeWorld, nativeWorldText } from "../rewrite/native-cases.js";
import {
  installCrds,
  namespace,
  objectsOf,
  patchPolicy,
  patchwarden,
  scratchDirectory,
  startApiServer,
  stopAll,
  stoppable,
  tool,
} from "./stack/index.js";

let api, sources, twinFlags;

beforeAll(async () => {
  const directory = scratchDirectory("migrate");
  const [resources, settings] = [join(directory, "stored.yaml"), join(directory, "settings.json")];
  const extensionApis = { enableEnvoyPatchPolicy: true, enableBackend: true };
  writeFileSync(resources, nativeWorldText);
  writeFileSync(settings, JSON.stringify({ kind: "EnvoyGateway", extensionApis }));
  const flags = { resources: [resources], envoyGateway: tool("envoy-gateway"), envoyGatewayConfig: settings };
  twinFlags = ["--resources", resources, "--envoy-gateway", flags.envoyGateway, "--envoy-gateway-config", settings];
  sources = await openSources(flags, { log: pino({ enabled: false }) });
  stoppable(() => sources.close());
  api = await startApiServer();
  await installCrds(api);
  await api.mustApply(namespace("shop"));
});
afterAll(stopAll);

const policyWith = (operations) => JSON.parse(JSON.stringify(patchPolicy("shop", "patch", "edge", operations)));

/** The native fields that do more than the patch did, and a line of the difference. */
const doMore = {
  "ClientTrafficPolicy spec.http1.enableTrailers": /Cluster httproute[^]*\+ +enable_trailers: true/,
  "ClientTrafficPolicy spec.http1.http10": /Cluster httproute[^]*\+ +accept_http_10: true/,
  "ClientTrafficPolicy spec.http1.preserveHeaderCase": /Cluster httproute[^]*\+ +name: preserve_case/,
  "BackendTrafficPolicy spec.timeout.http.requestTimeout": /\+ +idle_timeout: 3600s/,
};

test.each(nativeCases.map(({ field, operations }) => [field, operations]))("%s", async (field, operations) => {
  const given = [{ after: policyWith(operations) }];
  const { results, moves } = await planMigration(given, sources.world());
  const said = field in doMore ? expect.stringContaining(`${field}, which also `) : field;
  expect(results.get("shop/patch").at(-1)).toEqual({ fields: [said] });
  expect(moves.map(({ after }) => after?.kind)).toEqual([field.split(" ")[0], undefined]);

  const differences = await differencesOf(given, moves, sources.world());
  expect([...differences.keys()]).toEqual(["shop/edge"]);
  const shown = diffText("shop/edge", differences.get("shop/edge"), sources.world().schema);
  expect(shown).toMatch(doMore[field] ?? /^$/);

  // The twin skips the validation rules of the CRDs.
  const [{ after }] = moves;
  const plural = after.kind.toLowerCase().replace(/y$/, "ies");
  await api.call(
    "POST",
    `/apis/${after.apiVersion}/namespaces/shop/${plural}?dryRun=All&fieldValidation=Strict`,
    after,
  );
});

describe("the command", () => {
  const migrate = (manifests, ...flags) =>
    patchwarden(["migrate", "-", ...twinFlags, ...flags], {
      input: manifests.map((item) => stringify(item)).join("---\n"),
    });
  const operationsOf = (...fields) =>
    fields.flatMap((field) => nativeCases.find((one) => one.field.endsWith(field)).operations);
  const noField = { type: "Listener", name: "shop/edge/http", op: "add", path: "/tcp_backlog_size", value: 512 };
  const onGateway = (kind, spec) => ({
    apiVersion: "gateway.envoyproxy.io/v1alpha1",
    kind,
    metadata: { name: "wide", namespace: "shop" },
    spec: { targetRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" }], ...spec },
  });

  test("writes what can move, leaves the rest in the policy, and proves the whole", async () => {
    const operations = operationsOf(
      "escapedSlashesAction",
      "disableMergeSlashes",
      "connectTimeout",
      "extAuth.failOpen",
    );
    const { code, stdout, stderr } = await migrate([policyWith([...operations, noField])]);
    expect(stderr).toContain("Proved: the config of shop/edge comes out the same.");
    expect(code).toBe(0);
    expect(objectsOf(stdout)).toMatchObject([
      {
        kind: "ClientTrafficPolicy",
        spec: { path: { escapedSlashesAction: "KeepUnchanged", disableMergeSlashes: true } },
      },
      { kind: "BackendTrafficPolicy" },
      { kind: "SecurityPolicy", metadata: { name: "grpc-auth" } },
      { kind: "EnvoyPatchPolicy", spec: policyWith([noField]).spec },
    ]);
    await api.mustApply(stdout, "--dry-run=server");
  });

  test("keeps what the policies on the whole Gateway set", async () => {
    const { code, stderr } = await migrate([
      onGateway("ClientTrafficPolicy", { timeout: { http: { idleTimeout: "30s" } } }),
      onGateway("BackendTrafficPolicy", { tcpKeepalive: { probes: 5 } }),
      policyWith(operationsOf("escapedSlashesAction", "connectTimeout")),
    ]);
    expect(stderr).toContain("Proved");
    expect(code).toBe(0);
  });

  test("shows the difference and exits 1 when a native policy reaches further, until the rule has a name", async () => {
    const route = structuredClone(
      nativeWorld.find(({ kind, metadata }) => kind === "HTTPRoute" && metadata.name === "web"),
    );
    route.spec.rules.push({ matches: [{ path: { value: "/more" } }], backendRefs: [{ name: "web", port: 80 }] });
    const { code, stderr } = await migrate([route, policyWith(operationsOf("connectTimeout"))]);
    expect(stderr).toMatch(/would differ:\n.*web\/rule\/1: changed[^]*\+connect_timeout: 0.250s/);
    expect(code).toBe(1);

    route.spec.rules[0].name = "first";
    const narrowed = await migrate([route, policyWith(operationsOf("connectTimeout"))]);
    expect(objectsOf(narrowed.stdout)[0].spec.targetRefs).toMatchObject([{ name: "web", sectionName: "first" }]);
    expect(narrowed.code, narrowed.stderr).toBe(0);
  });
});

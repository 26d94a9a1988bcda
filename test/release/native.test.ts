import { expect, test } from "vitest";
import { bundledVersions, loadRelease } from "../../src/adapters/files/releases.js";
import { hasField } from "../../src/release/crds.js";
import { clusterSettings, extAuthSettings, extProcSettings, routeSettings } from "../../src/rewrite/native/backend.js";
import { isInRelease } from "../../src/rewrite/native/changes.js";
import { chainSettings, listenerSettings, managerSettings } from "../../src/rewrite/native/client.js";
import { nativeFilters } from "../../src/rewrite/native/homes.js";
import { shop, verdictOn } from "../review/harness.js";
import { add, hcm, onListener, policy } from "../support/policies.js";

test.each([
  ["v1.9", "/max_request_headers_kb", 96, false],
  ["v1.10", "/max_request_headers_kb", 96, true],
  ["v1.8", "/strip_trailing_host_dot", true, false],
  ["v1.9", "/strip_trailing_host_dot", true, true],
])("on %s, a native field for %s is advised only if the CRD has one", async (version, path, value, advised) => {
  const release = loadRelease(version);
  const world = { ...shop, release, schema: release.schema };
  const { findings } = await verdictOn(policy(onListener(add(hcm + path, value))), world);
  expect(findings.some(({ code }) => code === "PW740")).toBe(advised);
});

test("the newest release has every native field", () => {
  const release = loadRelease(bundledVersions.at(-1));
  const homes = [
    { kind: "ClientTrafficPolicy", path: [], settings: [...listenerSettings, ...chainSettings, ...managerSettings] },
    { kind: "BackendTrafficPolicy", path: [], settings: [...routeSettings, ...clusterSettings] },
    { kind: "SecurityPolicy", path: ["extAuth"], settings: extAuthSettings },
    { kind: "EnvoyExtensionPolicy", path: ["extProc", 0], settings: extProcSettings },
  ];
  const settings = homes.flatMap((home) => home.settings.filter((setting) => !isInRelease(setting, home, release)));
  const filters = [...nativeFilters.values()].map((native) => native.split(" "));
  expect(settings.map(({ native }) => native)).toEqual([]);
  expect(filters.filter(([kind, dotted]) => !hasField(release.crds, kind, dotted.split(".")))).toEqual([]);
});

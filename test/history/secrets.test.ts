import { expect, test } from "vitest";
import { stateOf } from "../../src/features/history/state.js";
import { observe } from "../../src/features/status/gateway.js";
import { resourceTypes } from "../../src/xds/resource.js";
import { gateway, good, header, named, proxyWith, signal, worldWith } from "../audit/gateway.js";
import { add, hcm, onCluster, onListener, onRoutes, patch } from "../support/policies.js";

async function recordOf(stored) {
  const [world, proxies] = [worldWith([stored], []), [proxyWith([stored])]];
  const observation = await observe(gateway, { proxies, problems: [] }, world, signal);
  const state = await stateOf(observation, observation.replay, world);
  const text = JSON.stringify([state.policies, resourceTypes.map((type) => state.config.all(type))]);
  return { ...state, text, live: proxies[0].dump.config };
}

const basicAuth = {
  name: "basic",
  typed_config: {
    "@type": "type.googleapis.com/envoy.extensions.filters.http.basic_auth.v3.BasicAuth",
    users: { inline_string: "admin:hunter2" },
  },
};
const secret = { name: "own", generic_secret: { secret: { inline_string: "hunter2" } } };

test.each([
  ["a field that Envoy marks as sensitive", onListener(add(`${hcm}/http_filters/0`, basicAuth))],
  ["a new Secret", patch("Secret", "own", add("", secret))],
  ["a header named for a credential", onRoutes(header("Authorization", "Bearer hunter2"))],
  [
    "such a header on one route",
    onRoutes(
      add("/virtual_hosts/0/routes/0/request_headers_to_add", [{ header: { key: "x-api-key", value: "hunter2" } }]),
    ),
  ],
  ["a URL's password", onCluster(add("/metadata/filter_metadata/a", { url: "redis://me:hunter2@cache" }))],
  ["an operation that fails", onListener(add("/missing/0/deeper", basicAuth), "shop/edge/none")],
  [
    "a later operation on a sensitive field",
    [
      onListener(add(`${hcm}/http_filters/0`, JSON.parse(JSON.stringify(basicAuth).replace("hunter2", "x")))),
      onListener(add(`${hcm}/http_filters/0/typed_config/users/inline_string`, "admin:hunter2")),
    ],
  ],
])("a record holds no secret value from %s", async (_source, patches) => {
  const annotations = {
    "patchwarden.dev/original": "hunter2",
    "kubectl.kubernetes.io/last-applied-configuration": "hunter2",
  };
  const { text, policies } = await recordOf(named("secret", patches, { annotations }));
  expect(text).not.toContain("hunter2");
  expect(policies[0].withheld).toMatchObject({ uid: "uid-secret" });
});

test.each([good, named("copy", onRoutes(header("x-token", "%REQ(x-other)%")))])(
  "$metadata.name has none, and is recorded whole",
  async (stored) => {
    const { policies, config, live } = await recordOf(stored);
    const metadata = { name: stored.metadata.name, namespace: "shop" };
    expect(policies).toEqual([{ manifest: { ...stored, metadata } }]);
    expect(config.all("RouteConfiguration")).toEqual(live.all("RouteConfiguration"));
  },
);

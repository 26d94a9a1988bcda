import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { file, patchwarden } from "../support/cli.js";
import { corpus } from "../support/corpus.js";
import { add, hcm, onCluster, onListener, onRoutes, policy, stored } from "../support/policies.js";

const dump = corpus("worlds/shop/config-dump.json");
const objects = ["--resources", corpus("worlds/shop/stored.yaml")];

async function migrate(...args) {
  const result = await patchwarden("migrate", ...args, "--base", dump, ...objects);
  return { ...result, objects: parseAllDocuments(result.stdout).map((document) => document.toJS()) };
}

const slashes = onListener(add(`${hcm}/path_with_escaped_slashes_action`, "KEEP_UNCHANGED"));
const headers = onListener(add(`${hcm}/max_request_headers_kb`, 96));
const listener = { group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge", sectionName: "http" };

test("writes the native policy, and says that it is not proved without a twin", async () => {
  const { status, objects, stderr } = await migrate(file(policy(slashes)));
  expect(objects).toEqual([
    {
      apiVersion: "gateway.envoyproxy.io/v1alpha1",
      kind: "ClientTrafficPolicy",
      metadata: { name: "edge-http", namespace: "shop" },
      spec: { targetRefs: [listener], path: { escapedSlashesAction: "KeepUnchanged" } },
    },
  ]);
  expect([status, stderr]).toEqual([0, expect.stringMatching(/moves to .*\n.*delete it.*\nNot proved/)]);
});

test("edits the native policy that is already attached", async () => {
  const attached = {
    apiVersion: "gateway.envoyproxy.io/v1alpha1",
    kind: "ClientTrafficPolicy",
    metadata: { name: "mine", namespace: "shop", resourceVersion: "5", labels: { team: "shop" } },
    spec: { targetRefs: [listener], path: { disableMergeSlashes: true } },
  };
  const { objects } = await migrate(file(policy(slashes)), "--resources", file(attached));
  expect(objects.map(({ metadata, spec }) => [metadata, spec.path])).toEqual([
    [
      { name: "mine", namespace: "shop", labels: { team: "shop" } },
      { disableMergeSlashes: true, escapedSlashesAction: "KeepUnchanged" },
    ],
  ]);
});

test.each([
  [headers, "has no field for it"],
  [onListener(add(`${hcm}/xff_num_trusted_hops`, 2)), "only similar"],
  [onListener(add(`${hcm}/request_timeout`, "0.000001s")), "cannot take this value"],
  [onListener(add(`${hcm}/merge_slashes`, true)), "changes nothing"],
  [onListener(add(`${hcm}/nothing`, true)), "does not apply"],
  [onCluster(add("/preconnect_policy/predictive_preconnect_ratio", 2)), "cannot take this value"],
  [
    onCluster(add("/common_lb_config", { healthy_panic_threshold: { value: 5 }, update_merge_window: "2s" })),
    "also sets",
  ],
])("leaves what cannot move in the policy, and says why: %#", async (entry, reason) => {
  const { objects, stderr } = await migrate(file(policy([slashes, entry])));
  expect(objects[1].spec.jsonPatches).toEqual([entry]);
  expect(stderr).toMatch(new RegExp(`jsonPatches\\[1\\] stays: .*${reason}`));
});

const idle = (jsonPath) => onRoutes({ op: "add", jsonPath, path: "/route/idle_timeout", value: "20s" });

test.each([
  "..routes[*]",
  "$.virtual_hosts[0].routes[?(@.route)]",
  "..routes[?(@.name =~ '^httproute/shop/')]",
  "..routes[?(@.name =~ '/rule/0/')]",
])("an operation on %s stays, as no native policy reaches the same later routes", async (jsonPath) => {
  const { stdout, stderr } = await migrate(file(policy(idle(jsonPath))));
  expect([stdout, stderr]).toEqual(["", expect.stringContaining("stays: it also selects routes that come later")]);
});

test("a route's new policy merges with one that its Gateway gets later", async () => {
  const { objects, stderr } = await migrate(file(policy(idle("..routes[?(@.name =~ '^httproute/shop/store/')]"))));
  expect(objects.map(({ spec }) => [spec.targetRefs[0].name, spec.mergeType])).toEqual([["store", "StrategicMerge"]]);
  expect(stderr).not.toContain("come later");
});

test.each([
  [slashes, "A later ClientTrafficPolicy on the whole Gateway will not reach the listener http"],
  [onCluster(add("/connect_timeout", "2s")), "A rule that is added to HTTPRoute shop/store gets the setting too"],
])("says how later objects would fare otherwise: %#", async (entry, limit) => {
  expect((await migrate(file(policy(entry)))).stderr).toContain(limit);
});

test("what is left of a merge becomes plain operations", async () => {
  const merge =
    "{version: 1, merges: [{scope: connectionManager, select: {listener: http}, merge: {via: edge, request_timeout: 5s}}]}";
  const { objects } = await migrate(
    file(policy([], { metadata: { annotations: { "patchwarden.dev/merge": merge } } })),
  );
  expect(objects[1].metadata.annotations).toEqual({ "patchwarden.dev/original": "" });
  expect(objects[1].spec.jsonPatches.map(({ operation }) => operation.value)).toEqual(["edge"]);
});

test("--all takes the stored policies, and the later of two values wins", async () => {
  const timeout = (name, value, more) => stored(onListener(add(`${hcm}/request_timeout`, value)), { name, ...more });
  const waiting = timeout("c", "3s", { targetRef: { ...listener, sectionName: undefined, name: "later" } });
  const items = [timeout("a", "1s", { priority: 2 }), timeout("b", "2s", { priority: 1 }), waiting];
  const { objects, stderr } = await migrate("--all", "--resources", file({ apiVersion: "v1", kind: "List", items }));
  expect(objects.map(({ spec }) => spec.timeout)).toEqual([{ http: { requestReceivedTimeout: "1s" } }]);
  expect(stderr).toContain("shop/c stays");
});

test("says so when nothing can move", async () => {
  expect(await migrate(file(policy(headers)))).toMatchObject({
    status: 0,
    stdout: "",
    stderr: expect.stringContaining("Nothing can be moved"),
  });
});

test("exits 2 without a policy, or with a dump that already holds it", async () => {
  expect(await migrate()).toMatchObject({ status: 2, stderr: expect.stringContaining("--all") });
  expect(await migrate("--all")).toMatchObject({ status: 2, stderr: expect.stringContaining("no EnvoyPatchPolicy") });
  const held = await patchwarden(
    "migrate",
    "--all",
    "--config-dump",
    dump,
    ...objects,
    "--resources",
    file(stored(slashes)),
  );
  expect(held).toMatchObject({ status: 2, stderr: expect.stringContaining("already holds") });
});

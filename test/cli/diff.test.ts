import { expect, test } from "vitest";
import { file, patchwarden } from "../support/cli.js";
import { corpus } from "../support/corpus.js";
import { add, hcm, onCluster, onListener, onRoutes, policy, stored } from "../support/policies.js";

const dump = corpus("worlds/shop/config-dump.json");
const objects = ["--resources", corpus("worlds/shop/stored.yaml")];
const diff = (...args) => patchwarden("diff", ...args, "--base", dump, ...objects);
const changedLines = (text) =>
  text
    .split("\n")
    .filter((line) => /^[-+]/.test(line))
    .map((line) => line.replace(/ +/, " "));
const slashes = onListener(add(`${hcm}/path_with_escaped_slashes_action`, "KEEP_UNCHANGED"));

test("shows the resource, the place by name, and both values", async () => {
  const { status, stdout } = await diff(file(policy(slashes)));
  expect(stdout.split("\n\n")[1].split("\n").slice(0, 2)).toEqual([
    "shop/edge: Listener shop/edge/http: changed",
    "@@ default_filter_chain.filters[envoy.filters.network.http_connection_manager].typed_config",
  ]);
  expect(changedLines(stdout)).toEqual([
    "- path_with_escaped_slashes_action: UNESCAPE_AND_REDIRECT",
    "+ path_with_escaped_slashes_action: KEEP_UNCHANGED",
  ]);
  expect(status).toBe(1);
});

test("a stored policy applied again makes no difference, and its deletion does", async () => {
  const path = file(stored(slashes));
  expect(await diff(path, "--resources", path)).toMatchObject({ status: 0, stdout: "" });
  const { stdout } = await diff("--delete", path, "--resources", path);
  expect(changedLines(stdout)[1]).toBe("+ path_with_escaped_slashes_action: UNESCAPE_AND_REDIRECT");
});

test("shows what the mutator would store", async () => {
  const annotations = { "patchwarden.dev/rewrite": "repair" };
  const { stdout } = await diff(
    file(policy(onListener(add(`${hcm}/request_timeout`, "5m")), { metadata: { annotations } })),
  );
  expect(changedLines(stdout)).toEqual(["+ request_timeout: 300s"]);
});

test("says why a policy that fails changes nothing", async () => {
  expect(await diff(file(policy(onListener(add(`${hcm}/request_timeout`, "5m")))))).toEqual({
    status: 1,
    stdout: "The change is denied, so it does not do what it says.\n",
    stderr: expect.stringContaining("[PW106]"),
  });
});

test("shows a new resource, without secret values or control characters", async () => {
  const typed_config = {
    "@type": "type.googleapis.com/envoy.extensions.transport_sockets.tls.v3.UpstreamTlsContext",
    common_tls_context: { tls_certificates: [{ private_key: { inline_string: "hunter2" } }] },
  };
  const cluster = { name: "spare", alt_stat_name: "a\u0007b", transport_socket: { name: "tls", typed_config } };
  const { stdout } = await diff(file(policy(onCluster(add("", cluster), "spare"))));
  expect(stdout).toMatch(/Cluster spare: added[^]*\[redacted\]/);
  expect(stdout).not.toContain("hunter2");
  expect(stdout).not.toContain("\u0007");
});

test("exits 2 rather than guess what another kind does without a twin", async () => {
  const route = corpus("changes/longer-prefix-takes-the-index/change.yaml");
  expect(await diff(route)).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining("shop/edge") });
  expect(await diff()).toMatchObject({ status: 2, stderr: expect.stringContaining("give a file") });
});

test("exits 2 for a --gateway that is not served", async () => {
  expect(await diff(file(policy(slashes)), "--gateway", "shop/edg")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("shop/edg"),
  });
});

test("starts with the effect on requests, which the JSON has too", async () => {
  const path = file(policy(onRoutes(add("/virtual_hosts/0/routes/0/route/timeout", "90s"))));
  expect((await diff(path)).stdout.split("\n").slice(0, 3)).toEqual([
    "shop/edge: effect on requests",
    "  Requests on 1 route get other settings of the route: timeout from unset to 90s:",
    "    shop.example.com/api on HTTP :80 (HTTPRoute shop/store), such as GET http://shop.example.com/api",
  ]);
  const { stdout, status } = await diff(path, "-o", "json");
  expect({ status, ...JSON.parse(stdout) }).toMatchObject({
    status: 1,
    effects: [
      {
        gateway: "shop/edge",
        kind: "setting",
        count: 1,
        routes: [{ example: { url: "http://shop.example.com/api" } }],
      },
    ],
    resources: [{ type: "RouteConfiguration", name: "shop/edge/http", change: "changed" }],
    results: [{ allowed: true }],
  });
});

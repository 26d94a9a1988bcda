import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { badListener, good, header, named } from "../audit/gateway.js";
import { file, folder, patchwarden } from "../support/cli.js";
import { corpus, readCorpus } from "../support/corpus.js";
import { add, hcm, onListener, onRoutes, patch, policy } from "../support/policies.js";

const shop = ["--base", corpus("worlds/shop/config-dump.json"), "--resources", corpus("worlds/shop/stored.yaml")];
const exportTo = (path: string, ...args: string[]) => patchwarden("render", ...args, "--to-files", path, ...shop);
const read = (path: string, name: string) => readFileSync(join(path, "current", name), "utf8");
const generation = (path: string) => readlinkSync(join(path, "current"));

test("every subscription leads to a file that is there, and clusters carry their endpoints", async () => {
  const path = folder();
  expect(await exportTo(path)).toMatchObject({ status: 0, stdout: expect.stringContaining(`${path}/bootstrap.json`) });
  const text = readdirSync(join(path, "current"))
    .map((name) => read(path, name))
    .join();
  const subscribed = [...text.matchAll(/"path": "([^"]+\.json)"/g)].map(([, name]) => name);
  expect(
    subscribed
      .map((name) => /\/current\/(\w+)/.exec(name)[1])
      .sort()
      .join(),
  ).toBe("cds,lds,rds,rds,sds");
  expect(subscribed.filter((name) => !existsSync(name))).toEqual([]);
  expect(text).not.toMatch(/"ads"|xds_cluster|redacted|W3JlZGFjdGVkXQ/);
  const store = JSON.parse(read(path, "cds.json")).resources.find(({ name }) => name.includes("shop/store"));
  expect(store.load_assignment.endpoints[0].lb_endpoints).not.toEqual([]);
});

test("the bootstrap has a local cluster, as Envoy Gateway's has", async () => {
  const path = folder();
  await exportTo(path);
  const { cluster_manager, static_resources } = JSON.parse(read(path, "bootstrap.json"));
  expect(static_resources.clusters).toContainEqual({ name: cluster_manager.local_cluster_name });
});

test("a second export takes the place of the first", async () => {
  const path = folder();
  await exportTo(path);
  expect(await exportTo(path, file(good))).toMatchObject({ status: 0 });
  expect(read(path, "lds.json")).toContain("65536");
  expect(readdirSync(path)).toEqual(["bootstrap.json", "current", generation(path)]);
});

test.each([
  ["a denied change", () => [file(badListener)], "a change is denied"],
  ["a stored patch that Envoy refuses", () => ["--resources", file(badListener)], "Envoy would refuse Listener"],
  [
    "a change that the running listener cannot take",
    () => ["--resources", file(named("reuse", onListener(add("/enable_reuse_port", false))))],
    "Envoy would refuse Listener",
  ],
  [
    "a placeholder for a secret",
    () => [file(policy(onRoutes(header("x-key", "[redacted]"))))],
    "a password, in its own settings",
  ],
  [
    "a placeholder on a route",
    () => [file(policy(onRoutes(add("/virtual_hosts/0/routes/0/stat_prefix", "[redacted]"))))],
    'a password, in "httproute/shop/',
  ],
])("%s is refused, and nothing is written", async (_state, args, message) => {
  const path = folder();
  await exportTo(path);
  const before = [readdirSync(path), generation(path)];
  expect(await exportTo(path, ...args())).toMatchObject({
    status: 1,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
  expect([readdirSync(path), generation(path)]).toEqual(before);
});

test("a secret's files are asked for, and refused if they are not a certificate and its key", async () => {
  const path = folder();
  const asked = (await exportTo(path)).stderr.match(/\/\S+\/tls\.(crt|key)/g);
  expect(asked).toHaveLength(2);
  mkdirSync(dirname(asked[0]), { recursive: true });
  for (const name of asked) writeFileSync(name, "not PEM");
  expect(await exportTo(path)).toMatchObject({ status: 1, stderr: expect.stringContaining("not a certificate") });
});

test("a filter's key must be supplied before anything is written", async () => {
  const types = "type.googleapis.com/envoy.extensions";
  const credential = {
    "@type": `${types}.http.injected_credentials.generic.v3.Generic`,
    credential: { name: "key", sds_config: { ads: {}, resource_api_version: "V3" } },
  };
  const injector = {
    "@type": `${types}.filters.http.credential_injector.v3.CredentialInjector`,
    credential: { name: "generic", typed_config: credential },
  };
  const injecting = policy([
    patch("Secret", "key", add("", { name: "key", generic_secret: { secret: { inline_string: "hunter2" } } })),
    onListener(add(`${hcm}/http_filters/0`, { name: "inject", typed_config: injector })),
  ]);
  const path = folder();
  const { status, stderr } = await exportTo(path, file(injecting));
  expect([status, readdirSync(path)]).toEqual([1, []]);
  const [, asked] = /put the value of the secret "key" in (.*)/.exec(stderr);
  mkdirSync(dirname(asked), { recursive: true });
  writeFileSync(asked, "hunter2");
  expect(await exportTo(path, file(injecting))).toMatchObject({ status: 0 });
});

test.each([
  ["access-log-in-missing-folder", "/no/such/dir"],
  ["lua-from-missing-file", ".lua"],
])("%s gets a warning, since Envoy may run elsewhere", async (name, path) => {
  const { status, stderr } = await exportTo(folder(), "--resources", file(readCorpus(`patches/${name}.json`).policy));
  expect([status, stderr]).toEqual([0, expect.stringContaining(`${path}, which this machine lacks`)]);
});

test("someone else's bootstrap, and an export of a later format, are left alone", async () => {
  const [foreign, later] = [dirname(file("{}", "bootstrap.json")), folder()];
  expect(await exportTo(foreign)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("not part of an export"),
  });
  await exportTo(later);
  writeFileSync(join(later, "bootstrap.json"), read(later, "bootstrap.json").replace('format": 1', 'format": 2'));
  expect(await exportTo(later)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("use a newer patchwarden"),
  });
});

test("given EndpointSlices take the place of a dump's endpoints", async () => {
  const slice = {
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { namespace: "shop", name: "store-1", labels: { "kubernetes.io/service-name": "store" } },
    addressType: "IPv4",
    ports: [
      { name: "metrics", port: 9090 },
      { name: "http", port: 8081 },
    ],
    endpoints: [{ addresses: ["10.1.0.1"] }, { addresses: ["10.1.0.2"], conditions: { ready: false } }],
  };
  const path = folder();
  expect(await exportTo(path, file(slice))).toMatchObject({ status: 0 });
  const store = JSON.parse(read(path, "cds.json")).resources.find(({ name }) => name.includes("shop/store"));
  const hosts = store.load_assignment.endpoints.flatMap(({ lb_endpoints }) => lb_endpoints);
  expect(hosts.map(({ endpoint, health_status }) => [endpoint.address.socket_address, health_status])).toEqual([
    [{ address: "10.1.0.1", port_value: 8081 }, undefined],
    [{ address: "10.1.0.2", port_value: 8081 }, "DRAINING"],
  ]);
});

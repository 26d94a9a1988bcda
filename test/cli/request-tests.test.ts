import { expect, test } from "vitest";
import { stringify } from "yaml";
import { file, patchwarden } from "../support/cli.js";
import { corpus } from "../support/corpus.js";
import { add, hcm, onListener, onRoutes, policy, stored } from "../support/policies.js";
import { filter } from "../traffic/configs.js";

const sources = { base: [corpus("worlds/shop/config-dump.json")], resources: [corpus("worlds/shop/stored.yaml")] };
const run = (requests, more = {}) =>
  patchwarden(
    "test",
    file(stringify({ version: 1, ...sources, cases: [{ name: "one", requests, ...more }] }), "a.test.yaml"),
  );
const get = (expected, more = {}) => ({ url: "http://shop.example.com/cart", expect: expected, ...more });

test("a case needs no change, and passes where the model gives the expected answer", async () => {
  const reached = { status: 200, backend: "shop/store", path: "/cart" };
  expect(await run([get(reached), get({ closed: true }, { url: "http://shop.example.com:81/" })])).toEqual({
    status: 0,
    stdout: "pass one\n1 case, 0 failed\n",
    stderr: "",
  });
});

test.each([
  [get({ status: 404 }), "expected status 404, but got 200"],
  [get({ backend: "shop/other" }), "expected it to reach shop/other, but it reached Service shop/store"],
  [get({ backend: "none" }), "expected no backend"],
  [get({ path: "/" }), 'expected the backend to see "/", but it saw "/cart"'],
  [get({ closed: true }), "expected the connection to be closed"],
  [get({ status: 200 }, { url: "http://shop.example.com:81/" }), "the connection was closed"],
  [get({ status: 200 }, { stubs: { store: { status: 500 } }, repeat: 3 }), "got 500 (at repeat 1; 0 of 3"],
  [get({ status: 200 }, { stubs: { "shop/stor": {} } }), "names no backend of the gateway. Fix: write shop/store"],
  [get({ status: 200 }, { gateway: "shop/other" }), "cannot be answered"],
  [get({ withoutHeaders: ["server"] }), "cannot be answered: the model knows no body, and no header"],
  [get({ status: 200 }, { stubs: { store: { delayMs: 1 } } }), "cannot be answered"],
])("%j fails", async (request, reason) => {
  expect(await run([request])).toMatchObject({ status: 1, stdout: expect.stringContaining(reason) });
});

test("the model gives no answer from a stored config that Envoy would refuse", async () => {
  const twice = file(stored(onRoutes(add("/virtual_hosts/0/domains/-", "shop.example.com"))));
  const cases = [{ name: "one", requests: [get({ status: 200 })] }];
  const suite = { version: 1, ...sources, resources: [...sources.resources, twice], cases };
  expect(await patchwarden("test", file(stringify(suite), "a.test.yaml"))).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/cannot be answered: Envoy would refuse RouteConfiguration .*PW211/),
  });
});

test("the model catches a limit that is never enabled, and leaves counting to Envoy", async () => {
  const always = { default_value: { numerator: 100 } };
  const limit = (more) => {
    const fields = { stat_prefix: "a", token_bucket: { max_tokens: 2, fill_interval: "60s" }, ...more };
    const limiter = filter("local_ratelimit", "local_ratelimit.v3.LocalRateLimit", fields);
    return { object: policy(onListener(add(`${hcm}/http_filters/0`, limiter))) };
  };
  const requests = [get({ status: 200 }, { repeat: 2 }), get({ status: 429 })];
  expect((await run(requests, limit({}))).stdout).toMatch(/\)\n {2}requests\[1\] .*expected status 429, but got 200/);
  expect((await run(requests, limit({ filter_enabled: always, filter_enforced: always }))).stdout).toMatch(
    /\)\n {2}requests\[1\] .*cannot be answered: it meets the local rate limit.*--envoy/,
  );
});

test("a failure shows no query, which may hold a credential", async () => {
  const { stdout } = await run([get({ status: 404 }, { url: "http://shop.example.com/?key=hush" })]);
  expect(stdout).toContain("http://shop.example.com/?…: expected status 404");
});

test.each([
  [[], "the case expects nothing"],
  [[get({})], /a.test.yaml:9: requests\[0\]: it expects nothing/],
  [[get({ headers: {} })], "it expects nothing"],
  [[get({ stauts: 200 })], "write status"],
  [[get({ status: 200, closed: true })], "expect only closed"],
  [[get({ status: 200, atLeast: 2 })], "atLeast is 2, but repeat is 1"],
  [[get({ backend: "none", path: "/" })], "expects no backend"],
  [[get({ status: 200 }, { repeat: 1e6 })], "must be at most 1000"],
  [[get({ status: 200 }, { url: "tcp://a:1" })], "http:// or https://"],
  [[get({ status: 200 }, { from: "office" })], "is not an IP address"],
  [[get({ status: 200 }, { headers: { a: "1\r\nb: 2" } })], "HTTP does not allow"],
  [[get({ status: 200 }, { clientCertificate: "a" })], "needs an https:// URL"],
])("%j cannot run", async (requests, message) => {
  expect(await run(requests)).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
});

import { expect, test } from "vitest";
import { readCorpus } from "../support/corpus.js";
import { add, onListener, onRoutes, patch, policy } from "../support/policies.js";
import { verdictOn } from "./harness.js";

test.each([
  ["add-without-value", "error PW101", "add needs a value"],
  ["cluster-name-typo", "error PW102", 'Fix: use "httproute/shop/store/rule/0"'],
  ["listener-name-in-port-scheme", "error PW102", 'XDSNameSchemeV2 is off): use "shop/edge/http"'],
  ["add-on-tls-listener-wrong-chain", "error PW103", "Fix: write /filter_chains/0/filters/0/typed_config/server_name"],
  ["add-on-plain-listener-wrong-chain", "error PW103", "Fix: write /default_filter_chain/filters/0/"],
  ["replace-absent-member", "error PW103", "Fix: use op: add"],
  ["pointer-in-camel-case-replace", "error PW103", "Fix: write /default_filter_chain/"],
  ["jsonpath-syntax-error", "error PW104", "at character 25"],
  ["jsonpath-no-match", "error PW105", "matches nothing"],
  ["duration-in-minutes", "error PW106", 'Fix: write "300s"'],
  ["unknown-field", "error PW106", "Fix: write stream_idle_timeout"],
  ["enum-in-lower-case", "error PW106", "Fix: write KEEP_UNCHANGED"],
  ["any-v2-type", "error PW106", "Fix: write type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer"],
  ["port-out-of-range", "error PW107", "port_value must be at most 65535"],
  ["test-fails-later-op-still-applies", "error PW108", "is UNESCAPE_AND_REDIRECT"],
  ["secret-reserved-name", "error PW109", "system_ca_certificates"],
  ["no-change", "warning PW112", "changes nothing"],
  ["route-to-unknown-cluster", "warning PW301", '"nowhere", which does not exist'],
  ["unknown-sds-secret", "error PW302", "would warm for ever"],
  ["per-route-config-for-absent-filter", "warning PW303", "Fix: add that filter"],
  ["new-cluster-with-taken-name", "warning PW304", "Envoy gets the last of the two"],
  ["listener-port-changed", "warning PW306", "still sends traffic to port 10080"],
  ["route-to-admin-interface", "warning PW307", "Envoy's own admin port"],
  ["cluster-legacy-balancer-is-ignored", "warning PW405", "because load_balancing_policy is set"],
  ["move-route-order", "warning PW406", "comes first and takes every request"],
  ["all-http-filters-removed", "warning PW407", "no request is ever answered"],
])("%s: %s", async (name, code, words) => {
  const { codes, text } = await verdictOn(readCorpus(`patches/${name}.json`).policy);
  expect(codes).toEqual([code]);
  expect(text).toContain(words);
});

const select = (jsonPath: string) => policy(onRoutes({ op: "add", jsonPath, path: "/route/timeout", value: "5s" }));

test.each([
  ["$..routes[?(@.name == 'httproute/shop/store/rule/0/match/0/shop.example.com')]", "match/0/shop_example_com"],
  ["$.virtualHosts[*].routes[*]", "write virtual_hosts"],
])("a selector that matches nothing is told what was meant: %s", async (jsonPath, meant) => {
  const [{ code, fix }] = (await verdictOn(select(jsonPath))).findings;
  expect(code).toBe("PW105");
  expect(fix).toContain(meant);
});

test("a comparison that makes Envoy Gateway panic is denied", async () => {
  expect((await verdictOn(select("$..routes[?(@.match == @.route)]"))).codes).toEqual(["error PW110"]);
});

test("a route table that nothing names is reported, and its faults only warn", async () => {
  const table = {
    name: "spare",
    virtual_hosts: [
      { name: "a", domains: ["a"] },
      { name: "b", domains: ["a"] },
    ],
  };
  const { allowed, codes } = await verdictOn(policy(patch("RouteConfiguration", "spare", add("", table))));
  expect(allowed).toBe(true);
  expect(codes).toContain("warning PW305");
});

test("control characters in a name never reach the message", async () => {
  const { text } = await verdictOn(policy(onListener(add("/stat_prefix", "a"), "x\u001b[2J\r\u202ey")));
  expect(text).toContain("has no Listener named");
  expect(text).not.toMatch(/[\p{Cc}\u202e]/u);
});

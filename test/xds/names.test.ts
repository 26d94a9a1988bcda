import { expect, test } from "vitest";
import * as names from "../../src/xds/names.js";

const gateway = { namespace: "shop", name: "edge" };
const cart = { kind: "httproute", namespace: "shop", name: "cart" };

test.each([
  ["shop/edge/http", { gateway, section: "http" }],
  ["shop/edge/team/extra/tls", { gateway, listenerSet: { namespace: "team", name: "extra" }, section: "tls" }],
])("%s is a Gateway listener's name, and starts those of its virtual hosts", (text, section) => {
  expect(names.parseSectionName(text)).toEqual(section);
  expect(names.sectionName(section)).toBe(text);
  expect(names.virtualHostName("*.example.com", section)).toBe(`${text}/*_example_com`);
  expect(names.parseVirtualHostName(`${text}/*_example_com`)).toEqual({ section, host: "*_example_com" });
});

test.each(["tcp-80", "shop/edge", "shop//http", "a/b/c/d"])("%s names no Gateway listener", (text) => {
  expect(names.parseSectionName(text)).toBeUndefined();
});

test("XDSNameSchemeV2 names by port and by host alone", () => {
  expect(names.parsePortName("udp-443")).toEqual({ protocol: "udp", port: 443 });
  expect(names.portName({ protocol: "http", port: 80 })).toBe("http-80");
  expect(names.parsePortName("shop/edge/tcp-80")).toBeUndefined();
  expect(names.parseVirtualHostName(names.virtualHostName("a.example"))).toEqual({ host: "a_example" });
});

test.each([
  ["httproute/shop/cart/rule/2/match/-1/*", { rule: 2, match: -1, isPreflight: false, host: "*" }],
  ["httproute/shop/cart/rule/0/match/1/cors-preflight/a_b", { rule: 0, match: 1, isPreflight: true, host: "a_b" }],
])("%s is a route's name", (text, place) => {
  expect(names.parseRouteName(text)).toEqual({ ...cart, ...place });
  expect(names.routeName({ ...cart, ...place, kind: "HTTPRoute" })).toBe(text);
});

test.each([
  [names.ruleClusterName(cart, 1), { for: "rule", route: cart, rule: 1 }],
  ["httproute/shop/cart/rule/1/backend/0", { for: "rule", route: cart, rule: 1, backend: 0 }],
  ["tcproute/shop/cart/rule/-1", { for: "rule", route: { ...cart, kind: "tcproute" }, rule: -1 }],
  ["httproute/shop/cart/rule/1-mirror-0", { for: "mirror", route: cart, rule: 1 }],
  ["service/shop/cart/8080/http", { for: "backend", backend: { ...cart, kind: "service" } }],
  [
    "securitypolicy/shop/cart/jwt/1",
    { for: "policy", policy: { ...cart, kind: "SecurityPolicy", feature: "jwt", index: 1 } },
  ],
  ["accesslog_als_0_2", { for: "accessLog", type: "als", setting: 0, sink: 2 }],
  ["tracing", { for: "tracing" }],
  ["idp_example_com_443", undefined],
  ["mine/shop/cart/rule/0", undefined],
])("the cluster %s", (text, made) => expect(names.parseClusterName(text)).toEqual(made));

test.each([
  ["shop/cert", "shop"],
  ["shop/clients/ca.crt", "shop"],
  ["gateway/shop/edge/frontend/ca.crt", "shop"],
  ["gateway/clients/ca.crt", "gateway"],
  ["oauth2/client_secret/securitypolicy/shop/login", "shop"],
  ["oauth2/cert", "oauth2"],
  ["xds_certificate", undefined],
])("the secret %s is of the namespace %s", (text, namespace) => {
  expect(names.namespaceOfSecret(text)).toBe(namespace);
});

test("a filter's name is its type, and then the policy that it was added for", () => {
  const type = "envoy.filters.http.ext_authz";
  const instance = "securitypolicy/shop/auth";
  expect(names.parseFilterName(`${type}/${instance}`)).toEqual({ type, family: "ext_authz", instance });
  expect(names.parseFilterName("mine")).toEqual({ type: "mine", family: "" });
  expect(names.isFilterNamed(`${type}/${instance}`, type)).toBe(true);
  expect(names.isFilterNamed(`${type}2`, type)).toBe(false);
});

import { createPrivateKey, X509Certificate } from "node:crypto";
import { describe, expect, test } from "vitest";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { mayAlter } from "../../src/adapters/twin/view/relevance.js";
import { sameView, viewOf } from "../../src/adapters/twin/view/view.js";
import { MemoryStore, withChanges } from "../../src/kube/store.js";
import { everyKindWorld, proposals } from "./every-kind.js";
import {
  controller,
  controllerWith,
  gateway,
  gatewayClass,
  httpListener,
  object,
  route,
  service,
  shop,
  targeting,
} from "./objects.js";

const { crds } = loadRelease();

const viewFor = (objects, settings = controller, name = "shop/edge") =>
  viewOf(name, new MemoryStore(objects), settings, crds)!;

const namesOf = ({ objects }, kind: string) =>
  [...objects.values()].filter((one) => one.kind === kind).map(({ metadata }) => metadata.name);

const slice = (id: string, serviceName: string, addresses: string[], addressType = "IPv4") => ({
  ...object("EndpointSlice", id, {}, { labels: { "kubernetes.io/service-name": serviceName } }),
  addressType,
  endpoints: addresses.map((address) => ({ addresses: [address] })),
});

const onEdge = (kind: string, spec) => object(kind, "shop/p", { ...targeting("Gateway", "edge"), ...spec });

describe("a view", () => {
  test("holds what reaches its gateway, and nothing else", () => {
    const view = viewFor([
      ...shop(),
      gateway("shop/other"),
      service("shop/unused"),
      route("shop/ours"),
      route("shop/theirs", "/", { parentRefs: [{ name: "other" }] }),
      object("BackendTrafficPolicy", "shop/ours", targeting("HTTPRoute", "ours")),
      object("BackendTrafficPolicy", "shop/theirs", targeting("HTTPRoute", "theirs")),
      object("SecurityPolicy", "shop/near", { targetSelectors: [{ kind: "HTTPRoute", matchLabels: { a: "b" } }] }),
      object("SecurityPolicy", "far/far", { targetSelectors: [{ kind: "HTTPRoute", matchLabels: { a: "b" } }] }),
    ]);
    const kinds = ["Gateway", "HTTPRoute", "Service", "BackendTrafficPolicy", "SecurityPolicy"];
    expect(kinds.map((kind) => namesOf(view, kind))).toEqual([["edge"], ["ours"], ["web"], ["ours"], ["near"]]);
  });

  test("of a merged class holds all its Gateways, which have no view of their own", () => {
    const settings = controllerWith({ envoyProxy: { mergeGateways: true } });
    const objects = [...shop(), gateway("blue/edge-2")];
    expect(namesOf(viewFor(objects, settings, "eg"), "Gateway")).toEqual(["edge", "edge-2"]);
    expect(viewFor(objects, settings)).toBeUndefined();
  });

  test("does not exist without a class of ours", () => {
    expect(viewFor([gateway()])).toBeUndefined();
    expect(viewFor([gatewayClass("eg", { controllerName: "example.com/other" }), gateway()])).toBeUndefined();
  });

  test.each([
    { type: "Namespaces", namespaces: ["shop"] },
    { type: "NamespaceSelector", namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "shop" } } },
  ])("leaves out what the controller does not watch ($type)", (watch) => {
    const settings = controllerWith({ provider: { kubernetes: { watch } } });
    expect(namesOf(viewFor([...shop(), route("shop/a"), route("far/b")], settings), "HTTPRoute")).toEqual(["a"]);
  });

  test("under a namespace selector, holds what the controller fetches by name, but no endpoints that it lists", () => {
    const watch = { type: "NamespaceSelector", namespaceSelector: { matchLabels: { watched: "yes" } } };
    const parametersRef = { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", namespace: "far", name: "tuned" };
    const rules = [{ backendRefs: [{ namespace: "far", name: "web", port: 80 }] }];
    const view = viewFor(
      [
        object("Namespace", "shop", {}, { labels: { watched: "yes" } }),
        gatewayClass("eg", { parametersRef }),
        gateway(),
        route("shop/a", "/", { rules }),
        object("EnvoyProxy", "far/tuned"),
        service("far/web"),
      ],
      controllerWith({ provider: { kubernetes: { watch } } }),
    );
    expect(["EnvoyProxy", "Service", "EndpointSlice"].map((kind) => namesOf(view, kind))).toEqual([
      ["tuned"],
      ["web"],
      [],
    ]);
  });

  test("names the field of an object that the twin could not decode", () => {
    expect(() => viewFor([...shop(), route("shop/a", "/", { hostnames: "a" })])).toThrow(
      /spec.hostnames must be a list/,
    );
  });
});

describe("stand-ins", () => {
  test("a Service has the same one endpoint, however many it really has", () => {
    const objects = [...shop(), route("shop/a")];
    const scaled = viewFor([...objects, slice("shop/web-1", "web", ["192.0.2.7", "192.0.2.8"])]);
    expect(sameView(scaled, viewFor(objects))).toBe(true);
    expect(scaled.objects.get("EndpointSlice shop/web.Service")).toMatchObject({
      endpoints: [{ addresses: ["192.0.2.1"] }],
    });
  });

  test("a slice of host names is shown as it is", () => {
    const view = viewFor([...shop(), route("shop/a"), slice("shop/web-1", "web", ["a.example.com"], "FQDN")]);
    expect(namesOf(view, "EndpointSlice")).toEqual(["web-1"]);
  });

  test("each certificate matches its key and has a name of its own", () => {
    const tls = { certificateRefs: [{ name: "one" }, { name: "two" }] };
    const view = viewFor([
      gatewayClass(),
      gateway("shop/edge", { listeners: [httpListener("https", 443, { protocol: "HTTPS", tls })] }),
    ]);
    const names = ["one", "two"].map((name) => {
      const data = view.objects.get(`Secret shop/${name}`)!.data!;
      const certificate = new X509Certificate(atob(data["tls.crt"]));
      expect(certificate.checkPrivateKey(createPrivateKey(atob(data["tls.key"])))).toBe(true);
      return certificate.subjectAltName;
    });
    expect(new Set(names).size).toBe(2);
  });

  test("a Secret of API keys has one client", () => {
    const view = viewFor([...shop(), onEdge("SecurityPolicy", { apiKeyAuth: { credentialRefs: [{ name: "keys" }] } })]);
    expect(Object.keys(view.objects.get("Secret shop/keys")!.data!)).toHaveLength(1);
  });

  test("in Gateway namespace mode the proxies' Service is shown where the default mode has it", () => {
    const labels = {
      "gateway.envoyproxy.io/owning-gateway-namespace": "shop",
      "gateway.envoyproxy.io/owning-gateway-name": "edge",
    };
    const settings = controllerWith({ provider: { kubernetes: { deploy: { type: "GatewayNamespace" } } } });
    const objects = [...shop(), service("shop/edge", { labels })];
    expect(namesOf(viewFor(objects, settings), "Service")).toEqual([]);
    const { objects: shown } = viewFor([...objects, slice("shop/edge-1", "edge", ["192.0.2.9"])], settings);
    expect([...shown.keys()]).toContainEqual(
      expect.stringMatching(/^Service envoy-gateway-system\/envoy-shop-edge-\w{8}$/),
    );
  });
});

describe("what would call out or run code", () => {
  const specOf = (one) => viewFor([...shop(), one]).objects.get(`${one.kind} shop/p`)!.spec;

  test("an OIDC provider gets the endpoint that it lacks", () => {
    const provider = { issuer: "https://id.example.com/", tokenEndpoint: "https://id.example.com/token" };
    expect(specOf(onEdge("SecurityPolicy", { oidc: { provider } }))).toMatchObject({
      oidc: {
        provider: { ...provider, authorizationEndpoint: "https://id.example.com/patchwarden-stand-in/authorize" },
      },
    });
  });

  test("a Wasm module comes from the facade", () => {
    const wasm = [{ name: "a", code: { type: "Image", image: { url: "example.com/a" } } }];
    expect(specOf(onEdge("EnvoyExtensionPolicy", { wasm }))).toMatchObject({
      wasm: [{ name: "a", code: { type: "HTTP", http: { url: "http://127.0.0.1:18010/empty.wasm" } } }],
    });
  });

  test("a Wasm module on the proxy's own disk is left alone", () => {
    expect(specOf(onEdge("EnvoyExtensionPolicy", { wasm: [{ name: "a" }] })).wasm[0]).not.toHaveProperty("code");
  });

  test.each([
    [{ luaValidation: "Strict" }, { luaValidation: "InsecureSyntax" }],
    [{ lua: { strictValidation: {} } }, { luaValidation: "InsecureSyntax", lua: { validationType: "InsecureSyntax" } }],
    [{ luaValidation: "Disabled", lua: { validationType: "Strict" } }, { lua: { validationType: "InsecureSyntax" } }],
  ])("a Gateway's own EnvoyProxy cannot have Lua run by %j", (spec, expected) => {
    const parametersRef = { group: "gateway.envoyproxy.io", kind: "EnvoyProxy", name: "own" };
    const view = viewFor([
      gatewayClass(),
      gateway("shop/edge", { infrastructure: { parametersRef } }),
      object("EnvoyProxy", "shop/own", spec),
    ]);
    expect(view.objects.get("EnvoyProxy shop/own")!.spec).toMatchObject(expected);
  });
});

describe("whether a change may alter a view", () => {
  const stored = route("shop/a");
  const labelled = route("shop/a", "/", {}, { labels: { team: "blue" } });
  const view = viewFor([...shop(), stored]);

  test.each([
    ["a route on another Gateway", { after: route("shop/b", "/", { parentRefs: [{ name: "other" }] }) }],
    ["a Service that nothing uses", { after: service("shop/unused") }],
    ["a status", { before: stored, after: { ...stored, status: { parents: [] } } }],
    ["a deploy tool's annotation", { before: stored, after: route("shop/a", "/", {}, { annotations: { at: "1" } }) }],
    ["a label that nothing selects by", { before: stored, after: labelled }],
    ["scaling", { before: slice("shop/s", "web", ["192.0.2.7"]), after: slice("shop/s", "web", ["192.0.2.8"]) }],
  ])("%s does not", (_, change) => expect(mayAlter(change, view)).toBe(false));

  test.each([{ matchLabels: { team: "red" } }, { matchExpressions: [{ key: "team", operator: "Exists" }] }])(
    "a label does, once a policy selects by %j",
    (selector) => {
      const policy = object("SecurityPolicy", "shop/p", { targetSelectors: [{ kind: "HTTPRoute", ...selector }] });
      expect(mayAlter({ before: stored, after: labelled }, viewFor([...shop(), stored, policy]))).toBe(true);
    },
  );

  test.each(Object.keys(proposals))("each step of a proposed %s that alters it is seen to", (kind) => {
    let store = withChanges(new MemoryStore(everyKindWorld()), []);
    const seen = proposals[kind](1).flatMap((after) => {
      const change = { before: store.get(after.kind, after.metadata.namespace, after.metadata.name), after };
      const before = viewOf("shop/edge", store, controller, crds)!;
      store = withChanges(store, [change]);
      return sameView(before, viewOf("shop/edge", store, controller, crds)!) ? [] : mayAlter(change, before);
    });
    expect(new Set(seen)).toEqual(new Set([true]));
  });
});

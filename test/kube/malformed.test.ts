import { expect, test } from "vitest";
import { metricsSinkCheck } from "../../src/checks/metrics-sink.js";
import { controllerOf } from "../../src/kube/controller.js";
import { gatewaysReachedBy } from "../../src/kube/reach.js";
import { attachmentsOf } from "../../src/kube/references.js";
import { MemoryStore } from "../../src/kube/store.js";
import { isList, isObject } from "../../src/lib/json.js";
import { declaredSections } from "../../src/traffic/sections.js";

const controller = controllerOf();
const object = (kind, name, spec) => ({
  apiVersion: "any/v1",
  kind,
  metadata: kind === "GatewayClass" ? { name } : { namespace: "shop", name },
  spec,
});
const sink = { backendRefs: [{ name: "otel", port: 4317 }], backendSettings: { tcpKeepalive: { idleTime: "1m" } } };
const objects = [
  object("GatewayClass", "eg", {
    controllerName: controller.name,
    parametersRef: { kind: "EnvoyProxy", namespace: "shop", name: "proxy" },
  }),
  object("EnvoyProxy", "proxy", { mergeGateways: false, telemetry: { metrics: { sinks: [{ openTelemetry: sink }] } } }),
  object("Gateway", "edge", { gatewayClassName: "eg", listeners: [{ name: "http", port: 80, protocol: "HTTP" }] }),
  object("ListenerSet", "more", { parentRef: { name: "edge" }, listeners: [{ name: "alt", port: 81 }] }),
  object("HTTPRoute", "cart", { parentRefs: [{ kind: "ListenerSet", name: "more" }] }),
  object("SecurityPolicy", "named", { targetRefs: [{ kind: "HTTPRoute", name: "cart" }] }),
  object("SecurityPolicy", "selecting", { targetSelectors: [{ kind: "Gateway" }] }),
];

function read(all) {
  const store = new MemoryStore(all);
  return {
    reached: all.map((one) => gatewaysReachedBy(one, store, controller).join()),
    attachments: all.flatMap(attachmentsOf),
    sections: declaredSections("shop/edge", { objects: store, controller }).map(({ id }) => id),
    advice: all.flatMap((after) => metricsSinkCheck.object({ change: { after } })).map(({ code }) => code.id),
  };
}

/** Each copy of `node` that has one value replaced by one of another type. */
function* damaged(node) {
  yield* [null, 1, "text", true, [], [null], {}];
  if (!isList(node) && !isObject(node)) return;
  for (const [key, inner] of Object.entries(node))
    for (const value of damaged(inner)) yield Object.assign(isList(node) ? [...node] : { ...node }, { [key]: value });
}

test("references are followed up to the Gateway", () => {
  expect(read(objects)).toEqual({
    reached: objects.map(() => "shop/edge"),
    attachments: [
      "GatewayClass eg",
      "Gateway shop/edge",
      "ListenerSet shop/more",
      "HTTPRoute shop/cart",
      "Gateway shop/*",
    ],
    sections: ["shop/edge/http", "shop/edge/shop/more/alt"],
    advice: ["PW741"],
  });
});

test.each(objects)("a value of the wrong type anywhere in $kind $metadata.name throws nothing", (sound) => {
  for (const spec of damaged(sound.spec))
    expect(
      () => read(objects.map((one) => (one === sound ? { ...one, spec } : one))),
      JSON.stringify(spec),
    ).not.toThrow();
});

import { describe, expect, test } from "vitest";
import { versionOf } from "../../src/adapters/cluster/controller.js";
import { slim } from "../../src/adapters/cluster/slim.js";
import { object } from "./fake-api.js";

test.each([
  ["envoyproxy/gateway:v1.9.0", undefined, "v1.9.0"],
  ["mirror.example:5000/gateway:1.8.3-fips@sha256:0123", "v1.0.0", "v1.8.3"],
  ["envoyproxy/gateway@sha256:0123", "v1.7.1", "v1.7.1"],
  ["envoyproxy/gateway-dev:latest", "latest", undefined],
])("the version of image %s with label %s is %s", (image, label, version) => {
  const deployment = object("Deployment", "system/envoy-gateway", {
    labels: { "app.kubernetes.io/version": label },
    spec: {
      template: {
        spec: {
          containers: [
            { name: "mesh", image: "mesh:9.9.9" },
            { name: "envoy-gateway", image },
          ],
        },
      },
    },
  });
  expect(versionOf(deployment)).toBe(version);
});

describe("the cache keeps", () => {
  test("all of a policy but its bookkeeping", () => {
    const policy = object("EnvoyPatchPolicy", "shop/p", { spec: { priority: 1 }, status: { ancestors: [] } });
    const metadata = { ...policy.metadata, generation: 2, annotations: { team: "shop" } };
    const annotations = { team: "shop", "kubectl.kubernetes.io/last-applied-configuration": "{}" };
    const stored = { ...policy, metadata: { ...metadata, annotations, managedFields: [{}] } };
    expect(slim(stored)).toEqual({ ...policy, metadata });
  });

  test("the keys of a ConfigMap that Envoy Gateway can read", () => {
    const configMap = object("ConfigMap", "shop/c", { data: { z: "1", lua: "2", a: "3" }, binaryData: { b: "AA==" } });
    expect(slim(configMap)).toEqual(object("ConfigMap", "shop/c", { data: { a: "3", lua: "2" } }));
  });

  test("one ready endpoint of a slice, so that most churn changes nothing", () => {
    const endpoint = (address, ready) => ({
      addresses: [address],
      conditions: { ready },
      targetRef: { name: address },
    });
    const slice = (resourceVersion, ...endpoints) => {
      const bare = object("EndpointSlice", "shop/web", { addressType: "IPv4", ports: [{ port: 80 }], endpoints });
      return { ...bare, metadata: { ...bare.metadata, resourceVersion } };
    };
    const kept = slim(slice("1", endpoint("10.0.0.1", false), endpoint("10.0.0.2", true), endpoint("10.0.0.3", true)));
    expect(kept.endpoints).toEqual([{ addresses: ["10.0.0.2"], conditions: { ready: true } }]);
    expect(slim(slice("2", endpoint("10.0.0.2", true)))).toEqual(kept);
  });
});

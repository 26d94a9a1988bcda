import { readFileSync } from "node:fs";
import { gatewayClass, nodeAddress, objectsOf, selfSigned, tlsSecret } from "../e2e/stack/index.js";

const owner = "gateway.envoyproxy.io/owning-gateway";

/** A world of the corpus as it can be applied again, with every backend on this machine. */
function manifests(file: string) {
  const text = readFileSync(new URL(`../fixtures/corpus/worlds/${file}`, import.meta.url), "utf8");
  return objectsOf(text.replace(/192\.0\.2\.\d+/g, nodeAddress())).map(({ status, metadata, ...object }) => {
    const { name, namespace, labels } = metadata;
    const { clusterIP, clusterIPs, ...spec } = object.spec ?? {};
    return { ...object, metadata: { name, namespace, labels }, ...(object.spec && { spec }) };
  });
}

const secret = (name: string, stringData: object) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name, namespace: "rich" },
  stringData,
});

const onGateway = (namespace: string, name: string) => ({
  gateway: `${namespace}/${name}`,
  namespace,
  target: { kind: "Gateway", name },
  proxySelector: `${owner}-namespace=${namespace},${owner}-name=${name}`,
});

/** `share` is the world's part of the cases. */
export const worlds = {
  shop: {
    share: 3,
    ...onGateway("shop", "edge"),
    objects: () => [...manifests("shop/stored.yaml"), tlsSecret("shop", "edge-tls", "shop.example.com")],
  },
  merged: {
    share: 1,
    gateway: "shared",
    namespace: "red",
    target: { kind: "GatewayClass", name: "shared" },
    proxySelector: `${owner}class=shared`,
    objects: () => manifests("merged/stored.yaml"),
  },
  rich: {
    share: 1,
    ...onGateway("rich", "rich"),
    objects: () => [
      ...gatewayClass("eg"),
      ...manifests("rich/manifests.yaml"),
      tlsSecret("rich", "a-tls", "a.example.com"),
      tlsSecret("rich", "b-tls", "b.example.com"),
      secret("users", { ".htpasswd": `user:{SHA}${Buffer.alloc(20).toString("base64")}` }),
      secret("api-keys", { first: "one", second: "two" }),
      secret("oidc-client", { "client-secret": "client" }),
      secret("backend-ca", { "ca.crt": selfSigned("secure.example.com").cert }),
    ],
  },
};

export type WorldName = keyof typeof worlds;

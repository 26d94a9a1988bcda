import { readFileSync } from "node:fs";
import { gatewayClass, namespace, nodeAddress, objectsOf, selfSigned, tlsSecret } from "../../e2e/stack/index.js";
import { contents } from "./texts.js";

const core = (kind: string, name: string, body: object) => ({
  apiVersion: "v1",
  kind,
  metadata: { name, namespace: "shop" },
  ...body,
});

/** A Service with one ready endpoint, on this machine. */
export const service = (namespace: string, name: string, ports: object[]) => [
  { apiVersion: "v1", kind: "Service", metadata: { name, namespace }, spec: { ports } },
  {
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { name, namespace, labels: { "kubernetes.io/service-name": name } },
    addressType: "IPv4",
    ports,
    endpoints: [{ addresses: [nodeAddress()], conditions: { ready: true }, zone: "east" }],
  },
];

/** The objects that are stored before each generated change. */
export function worldObjects() {
  const ports = [
    { name: "http", port: 8080 },
    { name: "dns", port: 8053, protocol: "UDP" },
  ];
  const authority = { "ca.crt": selfSigned("secure.example.com").cert };
  return [
    namespace("shop"),
    namespace("team"),
    ...gatewayClass("eg", {}),
    ...service("shop", "web", ports),
    ...service("shop", "secure", ports),
    tlsSecret("shop", "tls", "*.example.com"),
    tlsSecret("shop", "other-tls", "shop.example.org"),
    core("Secret", "ca", { stringData: authority }),
    core("Secret", "users", { stringData: { ".htpasswd": `user:{SHA}${Buffer.alloc(20).toString("base64")}` } }),
    core("Secret", "keys", { stringData: { first: "one", second: "two" } }),
    core("Secret", "client", { stringData: { "client-id": "shop", "client-secret": "one", credential: "Basic two" } }),
    core("ConfigMap", "ca", { data: authority }),
    core("ConfigMap", "page", { data: { "response.body": contents.page.usual[0] } }),
    core("ConfigMap", "jwks", { data: { jwks: contents.jwks.usual[0] } }),
    core("ConfigMap", "lua", { data: { lua: contents.lua.usual[0] } }),
    ...objectsOf(readFileSync(new URL("world.yaml", import.meta.url), "utf8")),
  ];
}

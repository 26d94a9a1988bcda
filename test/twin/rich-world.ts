import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { corpusPath, namespace, objectsOf, selfSigned, tlsSecret } from "../e2e/stack/index.js";
import { release } from "./real-twin.js";

export const secret = (namespace: string, name: string, stringData, type = "Opaque") => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name, namespace },
  type,
  stringData,
});

/** In the API version that the stack's release stores. */
function asServed(object) {
  const group = object.apiVersion.split("/")[0];
  const version = release.crds.served[`${group}/${object.kind}`]?.[0];
  return version ? { ...object, apiVersion: version.includes("/") ? version : `${group}/${version}` } : object;
}

/** Gateway `rich/rich` of class `eg`, with every kind of route and policy, and its Secrets. */
export const richWorld = () => [
  namespace("rich"),
  tlsSecret("rich", "a-tls", "a.example.com"),
  tlsSecret("rich", "b-tls", "b.example.com"),
  secret("rich", "users", { ".htpasswd": `user:{SHA}${createHash("sha1").update("password").digest("base64")}` }),
  secret("rich", "api-keys", { one: "first", two: "second", three: "third" }),
  secret("rich", "oidc-client", { "client-secret": "secret" }),
  secret("rich", "backend-ca", { "ca.crt": selfSigned("secure.example.com").cert }),
  ...objectsOf(readFileSync(corpusPath("worlds/rich/manifests.yaml"), "utf8")).map(asServed),
];

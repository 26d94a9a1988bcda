import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** The root of the checkout. */
export const projectRoot = fileURLToPath(new URL("../../..", import.meta.url));

export const gatewayVersion = "v1.9.0";

const locations = {
  etcd: "conda/bin/etcd",
  "kube-apiserver": "conda/bin/kube-apiserver",
  kubectl: "conda/bin/kubectl",
  helm: "conda/bin/helm",
  opa: "conda/bin/opa",
  "envoy-gateway": "bin/envoy-gateway",
  egctl: "bin/egctl",
  envoy: "envoy/envoy/_bin/envoy",
  crds: `crds-${gatewayVersion}`,
};

/** The path of something that `.ci/install-tools` installs. */
export function tool(name: keyof typeof locations) {
  const path = join(process.env.PATCHWARDEN_TOOLS ?? join(homedir(), ".cache/patchwarden"), locations[name]);
  if (!existsSync(path))
    throw new Error(`${path} is missing: run .ci/install-tools${name === "egctl" ? " egctl" : ""}`);
  return path;
}

/** The address of the cluster's one node, which pods can reach. It exists only inside `test/e2e/isolated`. */
export function nodeAddress() {
  const address = process.env.PATCHWARDEN_NODE_ADDRESS;
  if (!address) throw new Error("the stack runs only in a network namespace of its own: use test/e2e/isolated COMMAND");
  return address;
}

/** A recording under test/fixtures/corpus. */
export const corpusPath = (path: string) => join(projectRoot, "test/fixtures/corpus", path);

import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** The root of the checkout. */
export const projectRoot = fileURLToPath(new URL("../../..", import.meta.url));

export const indexFile = join(projectRoot, "src/release/data/releases.json");

export const readIndex = () => JSON.parse(readFileSync(indexFile, "utf8"));

/** The exact versions of Envoy Gateway and Envoy that stand for a release such as `v1.10`. */
export function versionsOf(release: string): { gateway: string; envoy: string } {
  const found = readIndex().releases.find(({ gateway }) => `${gateway}.`.startsWith(`${release}.`));
  if (!found) throw new Error(`${release} is not in src/release/data/releases.json`);
  return found;
}

/** The release that the stack runs, which PATCHWARDEN_RELEASE chooses. */
export const gatewayVersion = versionsOf(process.env.PATCHWARDEN_RELEASE || readIndex().assumed).gateway;

const locations = ({ gateway, envoy }) => ({
  etcd: "conda/bin/etcd",
  "kube-apiserver": "conda/bin/kube-apiserver",
  kubectl: "conda/bin/kubectl",
  helm: "conda/bin/helm",
  opa: "conda/bin/opa",
  "envoy-gateway": `gateway-${gateway}/envoy-gateway`,
  egctl: `gateway-${gateway}/egctl`,
  envoy: `envoy-${envoy}/envoy/_bin/envoy`,
  source: `source-${gateway}`,
  crds: `source-${gateway}/charts/gateway-helm/charts/crds/crds`,
});

/** The path of something that `.ci/install-tools` installs. */
export function tool(name: keyof ReturnType<typeof locations>, release = gatewayVersion) {
  const folder = process.env.PATCHWARDEN_TOOLS ?? join(homedir(), ".cache/patchwarden");
  const path = join(folder, locations(versionsOf(release))[name]);
  const install = `PATCHWARDEN_RELEASE=${release} .ci/install-tools${name === "egctl" ? " egctl" : ""}`;
  if (!existsSync(path)) throw new Error(`${path} is missing: run ${install}`);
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

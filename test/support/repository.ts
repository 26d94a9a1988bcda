import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import { folder } from "./cli.js";

export const yaml = (...documents) => documents.map((document) => stringify(document)).join("---\n");

/** A folder with these files. A list stands for the documents of a file. */
export function repository(files, root = folder()) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    const isRaw = typeof content === "string" || Buffer.isBuffer(content);
    writeFileSync(join(root, name), isRaw ? content : yaml(...[content].flat()));
  }
  return root;
}

/** An object that leaves its namespace to the tool that deploys it. */
export const plain = (kind: string, name: string, spec = {}, apiVersion = "gateway.networking.k8s.io/v1") => ({
  apiVersion,
  kind,
  metadata: { name },
  spec,
});

export const fluxKustomization = (name: string, spec) =>
  plain("Kustomization", name, spec, "kustomize.toolkit.fluxcd.io/v1");

export const helmRelease = (name: string, spec) => plain("HelmRelease", name, spec, "helm.toolkit.fluxcd.io/v2");

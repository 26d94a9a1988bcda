import { join } from "node:path";
import { parseAllDocuments } from "yaml";
import { run, succeeded } from "./program.js";
import { tool } from "./tools.js";

/** YAML text, an object, or a list of either. */
export type Manifests = string | object | readonly Manifests[];

export function objectsOf(manifests: Manifests) {
  const documents = [manifests].flat(Infinity as 1);
  return documents
    .flatMap((item) => (typeof item === "string" ? parseAllDocuments(item).map((document) => document.toJS()) : [item]))
    .filter(Boolean);
}

const asInput = (manifests: Manifests) =>
  objectsOf(manifests)
    .map((object) => JSON.stringify(object))
    .join("\n");

/** kubectl, as the user of one kubeconfig. */
export function kubectlFor(kubeconfig: string, directory: string, binary = tool("kubectl")) {
  async function kubectl(args: string[], input?: string) {
    const flags = ["--kubeconfig", kubeconfig, "--cache-dir", join(directory, "kubectl-cache")];
    const result = await run([binary, ...flags, ...args], { input });
    const warnings = [...result.stderr.matchAll(/^Warning: (.*)$/gm)].map(([, warning]) => warning);
    return { ...result, warnings };
  }
  const apply = (manifests: Manifests, ...flags: string[]) =>
    kubectl(["apply", "-f", "-", ...flags], asInput(manifests));
  return {
    kubeconfig,
    kubectl,
    apply,
    /** An `apply` that throws unless it succeeds. */
    mustApply: async (manifests: Manifests, ...flags: string[]) => succeeded(await apply(manifests, ...flags)),
    delete: (manifests: Manifests, ...flags: string[]) =>
      kubectl(["delete", "-f", "-", "--ignore-not-found", "--wait=false", ...flags], asInput(manifests)),
    /** `kubectl get ARGS -o json`, parsed. */
    get: async (...args: string[]) => JSON.parse(succeeded(await kubectl(["get", ...args, "-o", "json"])).stdout),
  };
}

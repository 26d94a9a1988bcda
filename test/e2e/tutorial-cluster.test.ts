import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { transcriptOf } from "../support/transcript.js";
import type { Pod } from "./install/pod.js";
import { ownNamespace, startNode } from "./install/release.js";
import { eventually, gatewayClass, projectRoot, run, scratchDirectory } from "./stack/index.js";
import { startEnvoy, startStack, stopAll, tool, type ApiServer } from "./stack/index.js";

afterAll(stopAll);

/** A shell in the checkout, with the cluster's kubeconfig, kubectl and Helm. */
function shellFor(api: ApiServer) {
  const home = scratchDirectory("home");
  for (const name of ["helm", "kubectl"] as const) symlinkSync(tool(name), join(home, name));
  const env = {
    HOME: home,
    PATH: `${home}:${process.env.PATH}`,
    KUBECONFIG: api.kubeconfig,
    IMAGE: "registry.example/patchwarden",
    npm_config_offline: "true",
  };
  return (command: string) => run(["env", "--chdir", projectRoot, "sh", "-c", `${command} 2>&1`], { env });
}

/** Stands in for the Deployment controller: it replaces the replica, and reports the rollout as complete. */
function rolloutsOn(api: ApiServer) {
  const path = `/apis/apps/v1/namespaces/${ownNamespace}/deployments/patchwarden`;
  let node: Awaited<ReturnType<typeof startNode>>;
  let replica: Pod | undefined;
  return async () => {
    node ??= await startNode(api);
    node.endpoints.clear();
    for (const container of Object.values(replica?.containers ?? {})) await container.stop();
    replica = await node.addReplica();
    const { metadata, spec } = await api.call("GET", path);
    const counts = ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"];
    const status = Object.fromEntries(counts.map((name) => [name, spec.replicas]));
    await api.call("PATCH", `${path}/status`, { status: { ...status, observedGeneration: metadata.generation } });
  };
}

/** In the output that the page shows, `…` stands for any text. */
const patternOf = (line: string) =>
  new RegExp(`^${line.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/ ?… ?/g, ".*")}$`, "m");

test("the commands of the tutorial print what it shows", { timeout: 600_000 }, async () => {
  const { api } = await startStack();
  await api.mustApply(gatewayClass("eg"));
  const [shell, rollOut] = [shellFor(api), rolloutsOn(api)];
  const steps = transcriptOf(join(projectRoot, "docs/in-a-cluster.md"));
  expect(steps.at(-1)?.command).toMatch(/^helm uninstall/);

  for (const { command, shown } of steps) {
    const lines = shown.split("\n").filter(Boolean);
    if (command.includes("rollout status")) await rollOut();
    // The API server takes a moment to load a webhook's configuration, so dry runs wait for the verdict that is shown.
    if (command.startsWith("kubectl apply") && lines.length > 0)
      await eventually(async () =>
        expect((await shell(`${command} --dry-run=server`)).stdout).toMatch(patternOf(lines[0])),
      );
    const { code, stdout } = await shell(command);
    expect(code, `${command}\n${stdout}`).toBe(shown.startsWith("Error") ? 1 : 0);
    for (const line of lines) expect(stdout, command).toMatch(patternOf(line));
    if (/^kubectl apply .*gateway\.yaml$/.test(command)) await startEnvoy(api, "shop/edge");
  }
});

import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { RemoteEnvoy } from "../../src/adapters/envoy/pod/client.js";
import { runnerPort } from "../../src/adapters/envoy/pod/runner.js";
import { inRoot } from "./install/pod.js";
import { manifests } from "./install/release.js";
import { launch, objectsOf, projectRoot, run, scratchDirectory, stopAll, succeeded, tool } from "./stack/index.js";

afterAll(stopAll);

test("the chart's commands make a real Envoy answer from a read-only root", async () => {
  const objects = objectsOf(readFileSync(join(manifests, "install.yaml"), "utf8"));
  const { initContainers, containers } = objects.find(({ kind }) => kind === "StatefulSet").spec.template.spec;
  const [volume, scratch] = [scratchDirectory("runner"), scratchDirectory("scratch")];
  const image = [
    `${join(projectRoot, "dist")}:/app/dist:ro`,
    `${join(projectRoot, "package.json")}:/app/package.json:ro`,
  ];
  const installing = [...image, `${process.execPath}:/opt/node:ro`, `${volume}:/runner:rw`];
  succeeded(await run(inRoot(installing, ["PATH=/opt"], initContainers[0].command)));

  const mounts = [`${tool("envoy")}:/opt/envoy:ro`, `${volume}:/runner:ro`, `${scratch}:/tmp:rw`];
  const runner = launch("runner", inRoot(mounts, [], containers[0].command.with(-1, "/opt/envoy")));
  const envoy = new RemoteEnvoy(() => connect(runnerPort, "127.0.0.1"));
  const { signal } = new AbortController();
  await runner.until(async () => (await envoy.refresh(signal), envoy.identity.kind === "found"));

  const withCluster = (cluster: object) => JSON.stringify({ static_resources: { clusters: [cluster] } });
  expect(await envoy.validate(withCluster({ name: "web" }), signal)).toMatchObject({ kind: "loads" });
  expect(await envoy.validate(withCluster({ name: "web", lb_policy: "CLUSTER_PROVIDED" }), signal)).toMatchObject({
    kind: "refused",
    text: expect.stringContaining("did not provide one"),
  });
  expect(await runner.kill("SIGTERM")).toBe(0);
});

import { servedGateways } from "../../kube/gateways.js";
import type { KubeObject } from "../../kube/object.js";
import { proxyImageOf } from "../../kube/proxy-settings.js";
import { objectsAt, stringAt } from "../../lib/json.js";
import type { Environment } from "../../patch/environment.js";
import { compareVersions, minorOf } from "../../release/version.js";
import { imageVersion } from "../cluster/images.js";
import { selectionFor } from "./pods.js";

const isRunning = (pod: KubeObject): boolean =>
  stringAt(pod, "status", "phase") === "Running" && pod.metadata.deletionTimestamp === undefined;

const envoyImageOf = (pod: KubeObject | undefined): string | undefined =>
  stringAt(
    objectsAt(pod, "spec", "containers").find(({ name }) => name === "envoy"),
    "image",
  );

/**
 * A version, such as `v1.40.2`, of the minor release of Envoy that most gateways run, or of the newest among equals. A
 * gateway's pods tell, or else its EnvoyProxy's image, or else the release of Envoy Gateway.
 */
export function commonestEnvoyVersion(
  pods: readonly KubeObject[],
  { objects, controller, release }: Pick<Environment, "objects" | "controller" | "release">,
): string | undefined {
  const running = pods.filter(isRunning);
  const versions = [...servedGateways(objects, controller).keys()].map((gateway) => {
    const labels = Object.entries(selectionFor(gateway, controller).labels);
    const pod = running.find(({ metadata }) => labels.every(([key, value]) => metadata.labels?.[key] === value));
    const image = envoyImageOf(pod) ?? proxyImageOf(gateway, objects, controller);
    return imageVersion(image) ?? `v${release.stockBuild(release.envoy).version}`;
  });
  const counts = new Map<string, number>();
  for (const minor of versions.map(minorOf)) counts.set(minor, (counts.get(minor) ?? 0) + 1);
  const count = (version: string): number => counts.get(minorOf(version)) ?? 0;
  return versions.sort((a, b) => count(b) - count(a) || compareVersions(b, a))[0];
}

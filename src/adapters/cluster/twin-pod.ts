import { createHash } from "node:crypto";
import type { KubeObject } from "../../kube/object.js";
import { numberAt, objectAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { pathOf, pods, type KubeApi } from "./api.js";

const strategicMerge = "application/strategic-merge-patch+json";

// The chart's admission policies know the containers by these names.
const twinName = "twin";
const pullerName = (image: string): string => `pull-${createHash("sha256").update(image).digest("hex").slice(0, 10)}`;

export interface TwinContainer {
  /** What the spec asks for. The kubelet may not have got to it yet. */
  readonly image: string;
  /** Grows by one when the image changes, too. */
  readonly restarts: number;
  readonly running: boolean;
  readonly podReady: boolean;
}

/** A pull that has failed is tried again by the kubelet, and may still end as `done`. */
export type Pull = { readonly state: "pending" | "done" } | { readonly state: "failed"; readonly reason: string };

const named = (pod: KubeObject, name: string, ...path: string[]): JsonObject | undefined =>
  objectsAt(pod, ...path).find((container) => container.name === name);

function pullOf(status: JsonObject | undefined): Pull {
  const exitCode = numberAt(status, "state", "terminated", "exitCode");
  if (exitCode === 0) return { state: "done" };
  if (exitCode !== undefined) return { state: "failed", reason: `"envoy-gateway version" exited with ${exitCode}` };
  const { reason = "", message } = (objectAt(status, "state", "waiting") ?? {}) as Record<string, string | undefined>;
  if (["", "ContainerCreating", "PodInitializing"].includes(reason)) return { state: "pending" };
  return { state: "failed", reason: message ?? reason };
}

/** What the twin's container has logged. The API server counts whole seconds, so earlier lines can be among them. */
export const twinLogReader =
  (api: KubeApi, namespace: string, pod: string) =>
  async (since: Date, signal: AbortSignal): Promise<string[]> => {
    const sinceTime = since.toISOString().replace(/\.\d+/, "");
    const query = new URLSearchParams({ container: twinName, sinceTime, tailLines: "200" });
    return (await api.text(`${pathOf(pods, namespace, pod)}/log?${query.toString()}`, signal)).split("\n");
  };

/** The twin's container in the pod that this process runs in. */
export class TwinPod {
  constructor(
    private readonly api: Pick<KubeApi, "call">,
    private readonly namespace: string,
    private readonly name: string,
  ) {}

  async container(): Promise<TwinContainer> {
    const pod = await this.#read();
    const image = stringAt(named(pod, twinName, "spec", "containers"), "image");
    if (image === undefined) throw new Error(`the pod ${this.name} has no container named ${twinName}`);
    const status = named(pod, twinName, "status", "containerStatuses");
    return {
      image,
      restarts: numberAt(status, "restartCount") ?? 0,
      running: objectAt(status, "state", "running") !== undefined,
      podReady: objectsAt(pod, "status", "conditions").some(
        ({ type, status }) => type === "Ready" && status === "True",
      ),
    };
  }

  /**
   * Has the node pull `image`, if it was not asked to before, by an ephemeral container that prints its version. Such a
   * container has no say in the pod's readiness, whereas the twin's would be down until the pull had succeeded.
   */
  async pull(image: string): Promise<Pull> {
    const [pod, name] = [await this.#read(), pullerName(image)];
    if (!named(pod, name, "spec", "ephemeralContainers")) {
      const { securityContext = {}, imagePullPolicy = "IfNotPresent" } =
        named(pod, twinName, "spec", "containers") ?? {};
      const puller = { name, image, args: ["version"], imagePullPolicy, securityContext };
      await this.#patch("/ephemeralcontainers", { ephemeralContainers: [puller] });
    }
    return pullOf(named(pod, name, "status", "ephemeralContainerStatuses"));
  }

  /** The kubelet restarts that one container. The Deployment does not change, so neither Helm nor GitOps sees it. */
  setImage(image: string): Promise<void> {
    return this.#patch("", { containers: [{ name: twinName, image }] });
  }

  #read(): Promise<KubeObject> {
    return this.api.call("GET", pathOf(pods, this.namespace, this.name));
  }

  async #patch(subresource: string, spec: JsonObject): Promise<void> {
    const path = pathOf(pods, this.namespace, this.name) + subresource;
    await this.api.call("PATCH", path, { body: { spec }, contentType: strategicMerge });
  }
}

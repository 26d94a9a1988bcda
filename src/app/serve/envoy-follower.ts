import type { Logger } from "pino";
import { pathOf, pods, type KubeApi } from "../../adapters/cluster/api.js";
import { imageVersion } from "../../adapters/cluster/images.js";
import { objectsAt, stringAt } from "../../lib/json.js";
import { minorOf } from "../../release/version.js";

/** The kubelet's reasons for a container that will not start by waiting. */
const failures = ["ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CrashLoopBackOff"];

const retryMs = 600_000;

export interface EnvoyPodSettings {
  readonly namespace: string;
  readonly name: string;
  /** What a new pod starts with. */
  readonly image: string;
}

const isOfMinor = (image: string, version: string): boolean => minorOf(imageVersion(image) ?? "") === minorOf(version);

/**
 * Keeps the Envoy pod on the proxies' minor version. Only the version is followed, never a proxy's image: a tenant's
 * EnvoyProxy can name any, and the pod sees everyone's config. Every replica does this, and they come to the same image.
 */
export class EnvoyFollower {
  /** When each image that did not start may be tried again. */
  readonly #retryAt = new Map<string, number>();

  constructor(
    private readonly api: Pick<KubeApi, "get" | "call">,
    private readonly pod: EnvoyPodSettings,
    private readonly log: Pick<Logger, "info" | "warn">,
  ) {}

  /** Takes one step towards `version`, such as `v1.40.2`. */
  async follow(version: string | undefined, now: number): Promise<void> {
    const { namespace, name, image: initial } = this.pod;
    const pod = await this.api.get(pods, namespace, name);
    const image = stringAt(pod, "spec", "containers", 0, "image");
    if (!pod || image === undefined) return;
    const [status] = objectsAt(pod, "status", "containerStatuses");
    const reason = stringAt(status, "state", "waiting", "reason") ?? "";
    let next = version === undefined || isOfMinor(image, version) ? image : this.#imageOf(version);
    // A pod that never gets ready would hold up `helm upgrade --wait`.
    if (image !== initial && failures.includes(reason)) {
      this.log.warn({ image, reason }, "the Envoy pod cannot follow the proxies");
      this.#retryAt.set(image, now + retryMs);
      next = initial;
    }
    if (next === image || now < (this.#retryAt.get(next) ?? 0)) return;
    this.log.info({ from: image, to: next }, "changing the Envoy pod's image");
    // The kubelet restarts the container. The StatefulSet does not change, so neither Helm nor GitOps sees it.
    const body = [{ op: "replace", path: "/spec/containers/0/image", value: next }];
    await this.api.call("PATCH", pathOf(pods, namespace, name), { body, contentType: "application/json-patch+json" });
  }

  /** The chart's admission policy allows these two forms. */
  #imageOf(version: string): string {
    const { image } = this.pod;
    return isOfMinor(image, version) ? image : `${image.replace(/:[^/]*$/, "")}:distroless-${version}`;
  }
}

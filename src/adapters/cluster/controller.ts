import type { Logger } from "pino";
import { parse } from "yaml";
import { controllerOf, type Controller } from "../../kube/controller.js";
import type { KubeObject } from "../../kube/object.js";
import type { ObjectStore } from "../../kube/store.js";
import { messageOf } from "../../lib/errors.js";
import { equal, isObject, numberAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { imageVersion, versionIn } from "./images.js";
import type { Subject } from "./kind-reader.js";
import { withoutBookkeeping } from "./slim.js";

// The names in Envoy Gateway's chart (charts/gateway-helm/templates), which its values cannot change.
const configMapName = "envoy-gateway-config";
const configKey = "envoy-gateway.yaml";
const deploymentLabel = "control-plane=envoy-gateway";
const containerName = "envoy-gateway";

export const settingsIn = (namespace: string): Subject => ({
  kind: "ConfigMap",
  apiVersion: "v1",
  plural: "configmaps",
  selection: { namespace, fieldSelector: `metadata.name=${configMapName}` },
  slim: withoutBookkeeping,
});

export const deploymentIn = (namespace: string): Subject => ({
  kind: "Deployment",
  apiVersion: "apps/v1",
  plural: "deployments",
  selection: { namespace, labelSelector: deploymentLabel },
  slim: withoutBookkeeping,
});

export function imageOf(deployment: KubeObject | undefined): string | undefined {
  const containers = objectsAt(deployment, "spec", "template", "spec", "containers");
  return stringAt(containers.find(({ name }) => name === containerName) ?? containers[0], "image");
}

/** From the image's tag, or, for an image that is pinned by digest or built in house, from the chart's label. */
export const versionOf = (deployment: KubeObject | undefined): string | undefined =>
  imageVersion(imageOf(deployment)) ?? versionIn(deployment?.metadata.labels?.["app.kubernetes.io/version"]);

/** Whether pods of an earlier template may still be the ones that translate, as when the new image cannot be pulled. */
function isRollingOut(deployment: KubeObject): boolean {
  const count = (field: string): number => numberAt(deployment, "status", field) ?? 0;
  const isUnseen = count("observedGeneration") < (numberAt(deployment, "metadata", "generation") ?? 0);
  return count("replicas") > (isUnseen ? 0 : count("updatedReplicas"));
}

/** The controller's Deployment, as it was when its last rollout had ended. */
export function rolledOut(objects: ObjectStore, previous?: KubeObject): KubeObject | undefined {
  const [deployment] = objects.list("Deployment");
  return deployment && previous && isRollingOut(deployment) ? previous : deployment;
}

function settingsOf(objects: ObjectStore, namespace: string, log: Logger): JsonObject | undefined {
  try {
    const text = stringAt(objects.get("ConfigMap", namespace, configMapName), "data", configKey);
    if (text === undefined) throw new Error(`there is no such ConfigMap with a key ${configKey}`);
    const settings: unknown = parse(text);
    if (isObject(settings) && settings.kind === "EnvoyGateway") return settings;
    throw new Error("it holds no EnvoyGateway document");
  } catch (error) {
    log.warn(
      { configMap: `${namespace}/${configMapName}`, reason: messageOf(error) },
      "cannot read Envoy Gateway's settings; using the last ones read, or else the defaults",
    );
    return undefined;
  }
}

export interface ControllerSources {
  /** Holds what `settingsIn` and `deploymentIn` select. */
  readonly objects: ObjectStore;
  readonly namespace: string;
  /** Stands in for the ConfigMap. */
  readonly config?: JsonObject;
  readonly log: Logger;
}

/** Gives `previous` itself if nothing changed. Like Envoy Gateway, it keeps the last settings when new ones are broken. */
export function readController(
  { objects, namespace, config, log }: ControllerSources,
  deployment: KubeObject | undefined,
  previous?: Controller,
): Controller {
  const settings = config ?? settingsOf(objects, namespace, log) ?? previous?.config;
  const controller = controllerOf(settings, namespace, versionOf(deployment));
  const isSame = previous && previous.version === controller.version && equal(previous.config, controller.config);
  return isSame ? previous : controller;
}

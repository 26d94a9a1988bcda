import type { Resource } from "../adapters/cluster/api.js";
import type { Webhook } from "./answer.js";

const apiVersion = "admissionregistration.k8s.io/v1";

/** Where each webhook is registered with the API server. */
export const webhookConfigurations: Readonly<Record<Webhook["name"], Resource>> = {
  validate: { apiVersion, plural: "validatingwebhookconfigurations" },
  mutate: { apiVersion, plural: "mutatingwebhookconfigurations" },
};

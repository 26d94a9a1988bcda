import type { KubeApi, Resource } from "../../adapters/cluster/api.js";
import { hasStatus } from "../../adapters/cluster/errors.js";
import { annotation, type KubeObject } from "../../kube/object.js";
import { objectAt, objectsAt, stringAt } from "../../lib/json.js";
import { webhookConfigurations } from "../registrations.js";
import { bundleOf, type Keyring } from "./keyring.js";
import type { CertificateStore, Registration, StoredKeyring } from "./shared.js";

export interface KubeStoreOptions {
  readonly namespace: string;
  readonly secret: string;
  /** The name of both webhook configurations. */
  readonly configuration: string;
}

const secrets: Resource = { apiVersion: "v1", plural: "secrets" };
const configurations = Object.values(webhookConfigurations);

const keyringKey = "keyring.json";

const encode = (text: string): string => Buffer.from(text).toString("base64");
const decode = (base64 = ""): string => Buffer.from(base64, "base64").toString();

async function unlessConflict(write: Promise<unknown>): Promise<boolean> {
  try {
    await write;
    return true;
  } catch (error) {
    if (hasStatus(error, 409)) return false;
    throw error;
  }
}

function keyringIn(secret: KubeObject): Keyring | undefined {
  const text = decode(stringAt(secret, "data", keyringKey));
  if (!text) return undefined;
  try {
    const keyring = JSON.parse(text) as Keyring;
    if (keyring.version === 1) return keyring;
  } catch {
    // The parser's message would quote private keys.
  }
  throw new Error(
    `${keyringKey} in the Secret ${secret.metadata.name} is not a version 1 keyring. Fix: remove that key`,
  );
}

async function readKeyring(api: KubeApi, { namespace, secret: name }: KubeStoreOptions): Promise<StoredKeyring> {
  const stored = await api.get(secrets, namespace, name);
  const secret = stored ?? { apiVersion: "v1", kind: "Secret", metadata: { name, namespace } };
  return {
    keyring: keyringIn(secret),
    rotation: annotation(secret, "rotate"),
    replace(keyring) {
      // ca.crt is for other clients, such as Prometheus.
      const data = { [keyringKey]: encode(JSON.stringify(keyring)), "ca.crt": encode(bundleOf(keyring)) };
      const filled = { ...secret, data: { ...objectAt(secret, "data"), ...data } };
      return unlessConflict(stored ? api.update(secrets, filled) : api.create(secrets, filled));
    },
  };
}

async function readRegistration(api: KubeApi, resource: Resource, name: string): Promise<Registration[]> {
  const configuration = await api.get(resource, undefined, name);
  if (!configuration) return [];
  const webhooks = objectsAt(configuration, "webhooks");
  const trusting = (bundle: string) =>
    webhooks.map((hook) => ({
      ...hook,
      clientConfig: { ...objectAt(hook, "clientConfig"), caBundle: encode(bundle) },
    }));
  return [
    {
      bundles: webhooks.map((hook) => decode(stringAt(hook, "clientConfig", "caBundle"))),
      inject: (bundle) => unlessConflict(api.update(resource, { ...configuration, webhooks: trusting(bundle) })),
    },
  ];
}

/** Needs only `get` and `update`, on three objects by name, and `create` for a Secret that was deleted. */
export const kubeCertificateStore = (api: KubeApi, options: KubeStoreOptions): CertificateStore => ({
  keyring: () => readKeyring(api, options),
  registrations: async () =>
    (
      await Promise.all(configurations.map((resource) => readRegistration(api, resource, options.configuration)))
    ).flat(),
});

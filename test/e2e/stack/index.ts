import { installCrds, startApiServer } from "./api-server.js";
import { startBackend } from "./backend.js";
import { startEnvoyGateway } from "./envoy-gateway.js";
import { startKubelet } from "./kubelet.js";

export { installCrds, startApiServer, type ApiServer } from "./api-server.js";
export { startBackend } from "./backend.js";
export { selfSigned, tlsSecret } from "./certificate.js";
export { scratchDirectory, stopAll, stoppable } from "./cleanup.js";
export { controllerNamespace, controllerObjects, startEnvoyGateway } from "./envoy-gateway.js";
export { startEnvoy, type Envoy } from "./envoy.js";
export { eventually } from "./eventually.js";
export { startExtensionServer } from "./extension-server.js";
export { objectsOf, type Manifests } from "./kubectl.js";
export { startKubelet } from "./kubelet.js";
export { freePort, listen, request } from "./net.js";
export { gatewayClass, httpGateway, httpRoute, namespace, patchPolicy } from "./objects.js";
export { launch, run, succeeded, type Program } from "./program.js";
export { corpusPath, nodeAddress, projectRoot, tool } from "./tools.js";
export {
  installAccount,
  patchwarden,
  policyConfinement,
  registerWebhook,
  startWebhook,
  type Webhook,
} from "./webhook.js";

/** A cluster that runs Envoy Gateway with these settings, and has no Gateway, proxy or webhook yet. */
export async function startStack(settings: object = {}) {
  const api = await startApiServer();
  await installCrds(api);
  await startKubelet(api);
  return { api, controller: await startEnvoyGateway(api, settings), backend: await startBackend() };
}

export type Stack = Awaited<ReturnType<typeof startStack>>;

import { isSecret, kindInfo } from "../../kube/kinds.js";
import { MemoryStore } from "../../kube/store.js";
import { objectAt, stringAt, type JsonObject } from "../../lib/json.js";
import { InvalidObject, withCrdDefaults, type Crds } from "../../release/crds.js";
import { readManifests } from "./manifests.js";
import { InputError, labelOf, readText } from "./text.js";
import { parseDocuments } from "./yaml.js";

/** The objects of `--resources`, as an API server would hold them. */
export function readStored(paths: readonly string[], crds: Crds): MemoryStore {
  const store = new MemoryStore();
  for (const { object, file, lineOf } of readManifests(paths)) {
    try {
      if (kindInfo(object)) store.put(withCrdDefaults(object, crds, { prune: false }));
      else if (isSecret(object)) store.put(object);
    } catch (cause) {
      throw cause instanceof InvalidObject
        ? new InputError(`${labelOf(file)}:${lineOf()}: ${cause.message}`, { cause })
        : cause;
    }
  }
  return store;
}

/** An `EnvoyGateway` document, bare or in the controller's ConfigMap. */
export function readControllerConfig(file: string): JsonObject {
  const documents = parseDocuments(readText(file), labelOf(file)).flatMap((document) => {
    const embedded = stringAt(document.value, "data", "envoy-gateway.yaml");
    return embedded === undefined ? document : parseDocuments(embedded, labelOf(file));
  });
  const config = objectAt(documents.find(({ value }) => stringAt(value, "kind") === "EnvoyGateway")?.value);
  if (!config) throw new InputError(`${labelOf(file)}: it holds no document of kind EnvoyGateway`);
  return config;
}

import { ApiError } from "../../src/adapters/cluster/errors.js";

function selected({ metadata: { labels = {} } }, selector = "") {
  return [...selector.matchAll(/([^,= ]+)(?:=([^,]*)| notin \((.*?)\))/g)].every(([, key, value, barred]) =>
    barred === undefined ? labels[key] === value : !barred.split(",").includes(labels[key]),
  );
}

/** The calls of a KubeApi, on a Map, with the API server's conflicts. */
export function memoryApi() {
  const objects = new Map();
  const keyOf = ({ plural }, namespace, name) => `${plural} ${namespace}/${name}`;
  let version = 0;

  function write(verb: string, resource, { namespace, name }, object?) {
    const key = keyOf(resource, namespace, name);
    api.before(verb, resource.plural, object);
    const old = objects.get(key);
    if (verb === "create" && old) throw new ApiError(409, `${key} exists`);
    if (verb === "update" && !old) throw new ApiError(404, `${key} is missing`);
    if (verb === "update" && old.metadata.resourceVersion !== object.metadata.resourceVersion)
      throw new ApiError(409, `${key} has changed`);
    api.writes.push(`${verb} ${key}`);
    if (!object) return void objects.delete(key);
    const metadata = { ...object.metadata, resourceVersion: String(++version) };
    return objects.set(key, structuredClone({ ...object, metadata })).get(key);
  }

  const api = {
    writes: [] as string[],
    /** Called before each write, which it can refuse by throwing. */
    before: (_verb: string, _plural: string, _object): unknown => undefined,
    /** Plurals whose CRD is not installed. */
    unserved: [] as string[],
    all: (plural: string) => [...objects].filter(([key]) => key.startsWith(`${plural} `)).map(([, object]) => object),
    served: async (resource) => (api.unserved.includes(resource.plural) ? undefined : resource),
    get: async (resource, namespace, name) => objects.get(keyOf(resource, namespace, name)),
    list: async ({ plural }, { namespace, labelSelector } = {}) =>
      api
        .all(plural)
        .filter((object) => (!namespace || object.metadata.namespace === namespace) && selected(object, labelSelector)),
    create: async (resource, object) => write("create", resource, object.metadata, object),
    update: async (resource, object) => write("update", resource, object.metadata, object),
    patch: async (resource, namespace, name, patch) => write("patch", resource, { namespace, name }, patch),
    call: async (_method, path, { body }) => write("patch", { plural: "statuses" }, { name: path }, body),
    delete: async (resource, namespace, name) => write("delete", resource, { namespace, name }),
  };
  return api;
}

export function refuse(status: number, message: string): never {
  throw new ApiError(status, message);
}

import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pino } from "pino";
import { onTestFinished } from "vitest";
import { knownKinds } from "../../src/kube/kinds.js";
import { nameOf } from "../../src/kube/object.js";

export const log = pino({ level: "silent" });

export function scratchFile(content) {
  const directory = mkdtempSync(join(tmpdir(), "patchwarden-test-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  writeFileSync(join(directory, "file"), content);
  return join(directory, "file");
}

/** Serves on loopback until the test ends. */
export async function serve(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return Object.assign(server, { url: `http://127.0.0.1:${server.address().port}` });
}

export const kubeconfigFor = (server) =>
  scratchFile(
    JSON.stringify({
      clusters: [{ name: "fake", cluster: { server, "insecure-skip-tls-verify": true } }],
      users: [{ name: "fake", user: { token: "fake" } }],
      contexts: [{ name: "fake", context: { cluster: "fake", user: "fake" } }],
      "current-context": "fake",
    }),
  );

const allKinds = [
  ...knownKinds,
  { kind: "Deployment", apiVersion: "apps/v1", plural: "deployments" },
  { kind: "Pod", apiVersion: "v1", plural: "pods" },
];

export const object = (kind, qualified, { labels, ...rest } = {}) => {
  const [name, namespace] = qualified.split("/").reverse();
  const { apiVersion } = allKinds.find((known) => known.kind === kind);
  return JSON.parse(JSON.stringify({ apiVersion, kind, metadata: { name, namespace, labels }, ...rest }));
};

function matches({ metadata }, namespace, query) {
  const labels = query.get("labelSelector")?.split(",") ?? [];
  return (
    (!namespace || metadata.namespace === namespace) &&
    [null, `metadata.name=${metadata.name}`].includes(query.get("fieldSelector")) &&
    labels.map((pair) => pair.split("=")).every(([key, value]) => metadata.labels?.[key] === value)
  );
}

/** As much of an API server as lists and watches need, with ways to make it misbehave. */
export async function fakeApi(initial = []) {
  const events = [];
  const objects = new Map();
  const watches = new Set();
  const record = (type, { metadata, ...rest }) => {
    const object = { ...rest, metadata: { ...metadata, resourceVersion: String(events.length + 1) } };
    events.push({ type, object });
    objects[type === "DELETED" ? "delete" : "set"](`${object.kind} ${nameOf(object)}`, object);
    for (const watch of watches) watch.send({ type, object });
  };
  const api = {
    /** The served kinds. */
    kinds: allKinds,
    /** A status to answer with, by plural. */
    refused: new Map(),
    /** Set for an account that has rights in no other. */
    onlyNamespace: undefined,
    /** Watches from before this version have expired. */
    compacted: 0,
    requests: [],
    events,
    watches,
    put: (object) => record("MODIFIED", object),
    delete: (object) => record("DELETED", object),
    /** Open watches stay open, but nothing comes through them any more. Returns them. */
    silence: () => [...watches].filter((watch) => watches.delete(watch)),
    compact: () => (api.compacted = events.length),
  };

  function startWatch(response, query, selected) {
    const write = (event) => response.write(`${JSON.stringify(event)}\n`);
    const from = Number(query.get("resourceVersion"));
    response.flushHeaders();
    if (from < api.compacted) return write({ type: "ERROR", object: { code: 410, message: "too old" } });
    const watch = { response, send: (event) => selected(event.object) && write(event) };
    events.slice(from).forEach(watch.send);
    watches.add(watch);
    const timer = setTimeout(() => watches.delete(watch) && response.end(), query.get("timeoutSeconds") * 1000);
    response.on("close", () => (watches.delete(watch), clearTimeout(timer)));
  }

  function page(kind, query, selected) {
    const all = [...objects.values()].filter(selected);
    const from = Number(query.get("continue"));
    const to = from + Number(query.get("limit"));
    return {
      kind: `${kind}List`,
      metadata: { resourceVersion: String(events.length), continue: to < all.length ? String(to) : undefined },
      items: all.slice(from, to).map(({ kind: _kind, apiVersion: _apiVersion, ...item }) => item),
    };
  }

  const server = await serve((request, response) => {
    const { pathname, searchParams: query } = new URL(request.url, "http://fake");
    const answer = (status, body) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    const [, version, namespace, plural] =
      /^\/(?:api|apis)\/(v1|[^/]+(?:\/[^/]+)?)(?:\/namespaces\/([^/]+))?(?:\/([^/]+))?$/.exec(pathname);
    const served = api.kinds.filter(({ apiVersion }) => apiVersion === version || apiVersion.startsWith(`${version}/`));
    const kind = served.find((known) => known.plural === plural)?.kind;
    api.requests.push({ plural, watch: query.has("watch"), fieldSelector: query.get("fieldSelector") });
    if (api.refused.has(plural)) return answer(api.refused.get(plural), { message: `${plural} is refused` });
    if (plural && (api.onlyNamespace ?? namespace) !== namespace) return answer(403, { message: "forbidden" });
    if (served.length === 0 || (plural && !kind)) return answer(404, { message: "not found" });
    if (!plural) {
      const versions = served.map(({ apiVersion }) => ({ groupVersion: apiVersion }));
      return answer(200, { versions, resources: served.map(({ plural }) => ({ name: plural })) });
    }
    const selected = (object) => object.kind === kind && matches(object, namespace, query);
    if (query.has("watch")) return startWatch(response, query, selected);
    const list = page(kind, query, selected);
    if (!request.headers.accept.includes("as=PartialObjectMetadataList")) return answer(200, list);
    return answer(200, {
      ...list,
      kind: "PartialObjectMetadataList",
      items: list.items.map(({ metadata }) => ({ metadata })),
    });
  });

  initial.forEach(api.put);
  return Object.assign(api, { server, kubeconfig: kubeconfigFor(server.url) });
}

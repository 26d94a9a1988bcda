import { objectAt, objectsAt, type JsonObject } from "../../lib/json.js";
import { hostsOf, routesOf } from "../../traffic/walk.js";

/* A route table can take a large part of a second to go through, so it is handled a route at a time. */

/** A table with one virtual host or one route in it, and nothing else. */
const alone = {
  host: (host: JsonObject): JsonObject => ({ virtual_hosts: [host] }),
  route: (route: JsonObject): JsonObject => ({ virtual_hosts: [{ routes: [route] }] }),
};

/** Small tables that between them hold all of `table`. */
export function* piecesOf({ virtual_hosts, ...shell }: JsonObject): Generator<JsonObject> {
  yield shell;
  for (const { routes, ...host } of objectsAt(virtual_hosts)) {
    yield alone.host(host);
    for (const route of objectsAt(routes)) yield alone.route(route);
  }
}

/** Puts a table together from what was made of each of its pieces. */
export function joined(table: JsonObject, pieces: readonly JsonObject[]): JsonObject {
  const next = pieces.values();
  const take = (...path: (string | number)[]): JsonObject => objectAt(next.next().value, ...path) ?? {};
  const shell = take();
  const hosts = hostsOf(table).map((old) => {
    const host = take("virtual_hosts", 0);
    const routes = routesOf(old).map(() => take("virtual_hosts", 0, "routes", 0));
    return routes.length > 0 ? { ...host, routes } : host;
  });
  return hosts.length > 0 ? { ...shell, virtual_hosts: hosts } : shell;
}

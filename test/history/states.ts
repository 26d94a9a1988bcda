import { createHash } from "node:crypto";
import { Snapshot } from "../../src/xds/snapshot.js";
import { add, onListener, policy } from "../support/policies.js";

/** Each route has a header that does not compress, so that 5,000 of them pass a ConfigMap's 1 MiB. */
function route(version: number, index: number) {
  const value = ["a", "b"]
    .map((salt) => createHash("sha512").update(`${salt}${version} ${index}`).digest("hex"))
    .join();
  return {
    name: `httproute/shop/r${index}/rule/0/match/0/*`,
    match: { path_separated_prefix: `/r${index}` },
    route: { cluster: `httproute/shop/r${index}/rule/0` },
    response_headers_to_add: [{ header: { key: "x-build", value } }],
  };
}

/** A state of shop/edge that differs for each `version`. */
export function stateOf(version: number, count = 1) {
  const routes = Array.from({ length: count }, (_, index) => route(version, index));
  const base = Snapshot.of({
    RouteConfiguration: [{ name: "shop/edge/http", virtual_hosts: [{ name: "all", domains: ["*"], routes }] }],
    Cluster: routes.map(({ route }) => ({ name: route.cluster, type: "EDS" })),
  });
  const manifest = policy(onListener(add("/per_connection_buffer_limit_bytes", version)));
  return { gateway: "shop/edge", policies: [{ manifest }], base, config: base, proxies: 2 };
}

/** What two states must agree on, as text, which is far quicker to compare. */
export const contentOf = ({ policies, base, config }) =>
  JSON.stringify([policies, base.all("RouteConfiguration"), config.all("RouteConfiguration"), config.all("Cluster")]);

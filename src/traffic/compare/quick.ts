import { child, equal, listAt, sharedEnds, valueAt, type Json } from "../../lib/json.js";
import { payloadType } from "../../xds/payload.js";
import type { ResourceChange } from "../../xds/snapshot.js";
import { managerType } from "../walk.js";

type Same = (a: Json | undefined, b: Json | undefined) => boolean;

const sameIn =
  (...fields: string[]): Same =>
  (a, b) =>
    fields.every((field) => equal(child(a, field), child(b, field)));

function sameItems(a: Json | undefined, b: Json | undefined, field: string, same: Same): boolean {
  const [was, is] = [listAt(a, field), listAt(b, field)];
  if (was === is || was.length !== is.length) return was === is;
  const { start, tail } = sharedEnds(was, is);
  for (let index = start; index < is.length - tail; index++)
    if (was[index] !== is[index] && !same(was[index], is[index])) return false;
  return true;
}

const sameManager = sameIn("@type", "value", "http_filters", "rds", "route_config");
const sameHandshake = sameIn("filter_chain_match", "transport_socket");
const sameSocket = sameIn("address", "listener_filters", "filter_chain_matcher");
const sameOverrides = sameIn("typed_per_filter_config", "rate_limits", "domains", "match");
const sameAction = sameIn("rate_limits", "include_vh_rate_limits", "weighted_clusters");

const sameFilter: Same = (a, b) =>
  payloadType(child(a, "typed_config")) === managerType &&
  sameManager(child(a, "typed_config"), child(b, "typed_config"));

const sameChain: Same = (a, b) => a === b || (sameHandshake(a, b) && sameItems(a, b, "filters", sameFilter));

const sameRoute: Same = (a, b) => sameOverrides(a, b) && sameAction(valueAt(a, "route"), valueAt(b, "route"));

const sameHost: Same = (a, b) => sameOverrides(a, b) && sameItems(a, b, "routes", sameRoute);

/**
 * False where a change leaves alone all that decides a request's route and that route's protections. Most changes do, and
 * this tells so without building a row.
 */
export function mayAlterProtections({ type, before: a, after: b }: ResourceChange): boolean {
  if (type === "RouteConfiguration") return !(sameOverrides(a, b) && sameItems(a, b, "virtual_hosts", sameHost));
  const sameChains = (): boolean =>
    sameChain(a?.default_filter_chain, b?.default_filter_chain) && sameItems(a, b, "filter_chains", sameChain);
  return type === "Listener" && !(sameSocket(a, b) && sameChains());
}

import { listAt, objectAt, objectsAt, stringAt, stringsAt, type JsonObject } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import { all, distinct, fault, has, messages, must, repeats, strings, unless, when } from "../compose.js";
import type { Rule } from "../rule.js";
import { canonicalRange } from "../values/address.js";

const orAny = (keys: readonly string[]): readonly string[] => (keys.length > 0 ? keys : [""]);

/** Envoy files a chain under every combination of these keys (source/common/listener_manager/filter_chain_manager_impl.cc). */
function keysOf(match: JsonObject): (readonly string[])[] {
  const ranges = (field: string): string[] =>
    objectsAt(match, field).map((range) => canonicalRange(range) ?? JSON.stringify(range));
  return [
    stringsAt(match, "server_names").map((name) => name.toLowerCase().replace(/^\*\./, ".")),
    [JSON.stringify([match.destination_port, match.transport_protocol, match.source_type])],
    ranges("prefix_ranges"),
    ranges("direct_source_prefix_ranges"),
    ranges("source_prefix_ranges"),
    stringsAt(match, "application_protocols"),
    listAt(match, "source_ports").map((port) => JSON.stringify(port)),
  ].map(orAny);
}

/** Chains are compared only with those that share a server name, which keeps a listener of many hosts linear. */
const noOverlap: Rule = (listener, { report, budget }) => {
  const byServerName = new Map<string, Set<string>[][]>();
  objectsAt(listener, "filter_chains").forEach((chain, index) => {
    const keys = keysOf(objectAt(chain, "filter_chain_match") ?? {});
    const [names = [], ...rest] = keys;
    const rivals = names.flatMap((name) => byServerName.get(name) ?? []);
    budget.spend(1 + Math.ceil((rivals.length * keys.flat().length) / 8));
    const path = ["filter_chains", index];
    for (const value of keys.flatMap((list) => repeats(list, String)))
      report("PW212", path, `the filter chain's match lists ${quoted(value)} twice`, "list it once");
    if (rivals.some((rival) => rest.every((list, at) => list.some((key) => rival[at]?.has(key)))))
      report("PW212", path, "another filter chain matches the same connections", "give each chain a match of its own");
    const filed = rest.map((list) => new Set(list));
    for (const name of names) (byServerName.get(name) ?? byServerName.set(name, []).get(name))?.push(filed);
  });
};

const wholeLabelWildcard = must(
  (name: string) => !name.includes("*") || name.startsWith("*."),
  "a server name may have a wildcard only as its whole first label",
  "write *.example.com",
  "PW212",
);

const namedChain: Rule = must(
  (chain) => stringAt(chain, "name") !== undefined,
  "under a filter_chain_matcher each chain needs a name",
  "name it",
  "PW216",
);

export const chainMatches: Rule = all(
  messages(
    "filter_chains.*.filter_chain_match",
    when(
      (match) => has(match, "address_suffix|suffix_len"),
      fault("PW212", "Envoy has not implemented address_suffix and suffix_len", "remove them"),
    ),
  ),
  when("filter_chain_matcher", messages("filter_chains.*", namedChain), distinct("filter_chains.*.name")),
  unless(
    "filter_chain_matcher",
    noOverlap,
    strings("filter_chains.*.filter_chain_match.server_names.*", wholeLabelWildcard),
  ),
);

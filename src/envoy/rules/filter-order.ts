import { objectAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import { payloadOf } from "../../xds/payload.js";
import { extensionType } from "../lookup.js";
import type { Rule, RuleContext } from "../rule.js";

/** A kind of filter list, with the extensions that end one. */
export interface Chain {
  readonly category: string;
  readonly terminal: RegExp;
  readonly usual: string;
}

export const httpChain: Chain = {
  category: "envoy.filters.http",
  terminal: /\.(router|mcp_router)$/,
  usual: "the router",
};

export const upstreamHttpChain: Chain = {
  category: "envoy.filters.http.upstream",
  terminal: /\.upstream_codec$/,
  usual: "the upstream codec",
};

export const networkChain: Chain = {
  category: "envoy.filters.network",
  terminal:
    /(http_connection_manager|\.(tcp|dubbo|generic|redis|thrift)_proxy|\.(echo|direct_response|reverse_tunnel))$/,
  usual: "the connection manager or the TCP proxy",
};

/** Undefined for a filter that Envoy skips or has yet to be sent, and for one that the stock image lacks. */
function ends(filter: JsonObject, chain: Chain, { schema, budget, build }: RuleContext): boolean | undefined {
  const type = extensionType(filter);
  const extension = build.extensions.find(chain.category, type) && build.stock.extensions.find(chain.category, type);
  if (!extension) return undefined;
  if (!extension.name.endsWith(".dynamic_modules")) return chain.terminal.test(extension.name);
  return payloadOf(objectAt(filter, "typed_config") ?? {}, schema, budget)?.body?.terminal_filter === true;
}

/** validateTerminalFilters in source/common/config/utility.cc. An empty list passes. */
export const endsWithTerminal =
  (field: string, chain: Chain): Rule =>
  (owner, context) => {
    const filters = objectsAt(owner, field);
    const terminals = filters.map((filter) => ends(filter, chain, context));
    const [first, last] = [terminals.indexOf(true), filters.length - 1];
    const refuse = (index: number, cause: string, fix: string): void =>
      context.report("PW205", [field, index], cause, fix, index === last && terminals[last] === false);
    const nameAt = (index: number): string => quoted(stringAt(filters[index], "name") ?? "");
    if (first >= 0 && first < last) {
      // Each stray filter is reported, so that one that is already stored hides no other.
      filters.forEach((_filter, index) => {
        // Of two terminal filters, the stray one is more likely the first.
        if (terminals[last] && terminals[index] && index < last)
          refuse(index, `${nameAt(index)} ends the chain, and other filters follow it`, "keep one such filter, last");
        if (!terminals[last] && index > first)
          refuse(
            index,
            `${nameAt(index)} comes after ${nameAt(first)}, which ends the chain`,
            `insert it before that one, at index ${first}`,
          );
      });
    } else if (terminals[last] === false)
      refuse(last, "the last filter is not one that can end a chain", `end it with ${chain.usual}`);
    if (filters[last]?.disabled === true) refuse(last, "the last filter may not be disabled", "remove disabled");
  };

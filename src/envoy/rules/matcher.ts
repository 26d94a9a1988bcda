import { objectAt, type JsonObject } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import { payloadOf } from "../../xds/payload.js";
import {
  all,
  distinct,
  fault,
  inPackage,
  joined,
  messages,
  must,
  opaque,
  strings,
  unmodelled,
  when,
  within,
} from "../compose.js";
import { extensionType, lookUp } from "../lookup.js";
import type { Rule, Rules } from "../rule.js";
import { celTree } from "../values/cel-tree.js";

export interface Inputs {
  readonly category: string;
  /** The types of the category that this matcher may use, where not all. */
  readonly only?: RegExp;
}

/** What one user of the matcher API lets its matchers read and do. */
export interface MatcherUse {
  readonly inputs: Inputs;
  readonly actions: readonly string[];
  /** It refuses `keep_matching`. */
  readonly stopsAtFirst?: boolean;
}

export const httpInputs: Inputs = { category: "envoy.matching.http.input" };
export const networkInputs: Inputs = { category: "envoy.matching.network.input" };

const input =
  ({ category, only }: Inputs): Rule =>
  (entry, context) => {
    const type = extensionType(entry);
    if (context.build.extensions.find("envoy.matching.common_inputs", type)) return;
    if (lookUp(category, entry, context) && only && !only.test(type))
      context.report("PW203", [], `this matcher may not read ${quoted(type)}`, "match on something else");
  };

/** The actions of this category are made for one matcher each, but Envoy finds them for several. */
const sharedActions = "envoy.matching.action";

const action =
  (types: readonly string[]): Rule =>
  (entry, context) => {
    const type = extensionType(entry);
    if (types.includes(type)) return;
    context.unread();
    if (context.build.extensions.find(sharedActions, type)) unmodelled("another matcher's action")(entry, context);
    else context.report("PW203", [], "this matcher cannot take an action of this type", `use ${joined(types, "or")}`);
  };

/** Inputs that give something other than text, with the one matcher that takes each. */
const typedInputs = new Map([
  ["xds.type.matcher.v3.HttpAttributesCelMatchInput", "xds.type.matcher.v3.CelMatcher"],
  [
    "envoy.extensions.matching.http.dynamic_modules.v3.HttpDynamicModuleMatchInput",
    "envoy.extensions.matching.input_matchers.dynamic_modules.v3.DynamicModuleMatcher",
  ],
]);

const inputSuitsMatcher: Rule = must(
  (test) => {
    const [needed, used] = [typedInputs.get(extensionType(test.input)), extensionType(test.custom_match)];
    return needed ? needed === used : ![...typedInputs.values()].includes(used);
  },
  "the input gives a kind of data that this match cannot take",
  "pair HttpAttributesCelMatchInput with CelMatcher, and other inputs with text matches",
  "PW215",
);

/** Walks a matcher of either API, since what its inputs and actions may be depends on who uses it. */
export function matcher({ inputs, actions, stopsAtFirst }: MatcherUse): Rule {
  const test = all(messages("input", input(inputs)), inputSuitsMatcher);
  const predicate: Rule = (message, context) => predicateRule(message, context);
  const predicateRule = all(
    messages("single_predicate", test),
    messages("or_matcher|and_matcher.predicate.*", predicate),
    messages("not_matcher", predicate),
  );
  const onMatch = all(
    messages("matcher", (message, context) => whole(message, context)),
    messages("action", action(actions)),
    must(
      ({ keep_matching }) => !(stopsAtFirst && keep_matching),
      "this matcher does not support keep_matching",
      "remove it",
    ),
  );
  const custom: Rule = (any, context) => {
    const payload = payloadOf(any, context.schema, context.budget);
    if (payload?.body)
      messages("range_matchers|domain_matchers.*.on_match", onMatch)(payload.body, within(context, ...payload.path));
  };
  const whole: Rule = all(
    messages("matcher_list.matchers.*", messages("predicate", predicate), messages("on_match", onMatch)),
    messages(
      "matcher_tree",
      test,
      messages("exact_match_map|prefix_match_map.map.*", onMatch),
      messages("custom_match.typed_config", custom),
    ),
    messages("on_no_match", onMatch),
  );
  if (stopsAtFirst) return whole;
  // The others overlook Envoy's error about keep_matching, after which it builds only part of the matcher.
  return (message, context) =>
    (JSON.stringify(message).includes('"keep_matching":true') ? opaque("a matcher with keep_matching") : whole)(
      message,
      context,
    );
}

const domainPattern = must(
  (domain: string) => /^(\*|(\*\.)?[^*]+)$/.test(domain),
  "a domain may have a wildcard only as its whole first label",
  "write *.example.com or *",
);

const isOtherCel = (match: JsonObject): boolean =>
  objectAt(match, "expr_match") !== undefined && Object.keys(match.expr_match ?? {}).join() !== "cel_expr_parsed";

export const matcherRules: Rules = {
  ...inPackage("xds.type.matcher.v3", {
    ServerNameMatcher: all(
      strings("domain_matchers.*.domains.*", domainPattern),
      distinct("domain_matchers.*.domains.*"),
    ),
    CelMatcher: all(
      when(isOtherCel, unmodelled("CEL in this form")),
      when((match) => !isOtherCel(match), messages("expr_match.cel_expr_parsed", celTree)),
    ),
  }),
  "envoy.extensions.matching.input_matchers.consistent_hashing.v3.ConsistentHashing": when(
    ({ threshold = 0, modulo = 0 }) => Number(threshold) > Number(modulo),
    fault("PW217", "threshold is above modulo", "lower it"),
  ),
};

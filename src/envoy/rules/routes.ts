import { numberAt, objectAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import { runtimeValue } from "../../xds/bootstrap.js";
import { payloadOf } from "../../xds/payload.js";
import {
  all,
  anyCase,
  atLeastOne,
  atMostOne,
  distinct,
  exactlyOne,
  fault,
  inPackage,
  messages,
  must,
  needs,
  notBuilt,
  opaque,
  strings,
  unmodelled,
  when,
} from "../compose.js";
import { once } from "../deferred.js";
import { extensionType, lookUp } from "../lookup.js";
import type { Rule, RuleContext, Rules } from "../rule.js";
import { celExpression } from "../values/cel.js";
import { content } from "../values/data-source.js";
import { backOffInOrder } from "../values/duration.js";
import { format, singleCommand } from "../values/format.js";
import { luaScript } from "../values/lua.js";
import { capturedBy, usedBy } from "../values/path-template.js";
import { changeableHeader, headersToRemove, nonEmptySource } from "./common.js";
import { httpInputs, matcher } from "./matcher.js";

const largestWeight = 2 ** 32 - 1;

const weights: Rule = (weighted, { report }) => {
  const sum = objectsAt(weighted, "clusters").reduce((total, cluster) => total + (numberAt(cluster, "weight") ?? 0), 0);
  if (sum === 0) report("PW217", [], "the clusters' weights add up to 0", "give one of them a weight");
  if (sum > largestWeight) report("PW217", [], `the weights add up to more than ${largestWeight}`, "scale them down");
};

function configOf(entry: JsonObject | undefined, { schema, budget }: RuleContext): JsonObject | undefined {
  return payloadOf(objectAt(entry, "typed_config") ?? {}, schema, budget)?.body;
}

const rewriteUsesCaptures: Rule = (route, context) => {
  const match = stringAt(configOf(objectAt(route, "match", "path_match_policy"), context), "path_template");
  const rewrite = stringAt(configOf(objectAt(route, "route", "path_rewrite_policy"), context), "path_template_rewrite");
  const captured = match === undefined ? undefined : capturedBy(match);
  if (!captured) return;
  for (const unknown of usedBy(rewrite ?? "").filter((name) => !captured.includes(name))) {
    const cause = `the rewrite uses the variable ${quoted(unknown)}, which the match does not capture`;
    context.report("PW219", ["route", "path_rewrite_policy"], cause, "add it to the path template");
  }
};

const pathTemplates = all(
  needs("route.path_rewrite_policy", "match.path_match_policy"),
  atMostOne("match.path_match_policy", "route.prefix_rewrite"),
  rewriteUsesCaptures,
);

/** An action's extension may also be an input of the matcher API. */
const descriptorExtension: Rule = (entry, context) => {
  if (!context.build.extensions.find(httpInputs.category, extensionType(entry)))
    lookUp("envoy.rate_limit_descriptors", entry, context);
};

const picksCluster = must(
  (script: string) => script.includes("envoy_on_route"),
  "the script does not define envoy_on_route",
  "define that function",
  "PW220",
);

const routeMatcher = matcher({
  inputs: { ...httpInputs, only: /\.(HttpRequestHeaderMatchInput|HttpRequestQueryParamMatchInput|FilterStateInput)$/ },
  actions: ["envoy.config.route.v3.Route", "envoy.config.route.v3.RouteList"],
  stopsAtFirst: true,
});

/** What depends on the whole table, such as its domains, is in route-table.ts. */
export const routeRules: Rules = {
  ...inPackage("envoy.config.route.v3", {
    RouteConfiguration: all(
      headersToRemove,
      messages("vhds", notBuilt, unmodelled("VHDS, which Envoy Gateway does not serve,")),
    ),
    VirtualHost: all(headersToRemove, atMostOne("matcher", "routes"), messages("matcher", routeMatcher)),
    VirtualCluster: atLeastOne("headers"),
    Route: all(headersToRemove, pathTemplates),
    RouteAction: all(
      atMostOne("prefix_rewrite", "regex_rewrite", "path_rewrite_policy", "path_rewrite"),
      strings("path_rewrite|host_rewrite", format),
      distinct("upgrade_configs.*.upgrade_type", anyCase),
    ),
    "RouteAction.RequestMirrorPolicy": exactlyOne("cluster", "cluster_header"),
    "RouteAction.UpgradeConfig": when(
      (upgrade) => "connect_config" in upgrade && !/^connect(-udp)?$/i.test(stringAt(upgrade, "upgrade_type") ?? ""),
      fault("PW215", "connect_config goes only with the upgrade types CONNECT and CONNECT-UDP", "remove it"),
    ),
    RedirectAction: strings("path_rewrite", format),
    WeightedCluster: weights,
    "WeightedCluster.ClusterWeight": all(headersToRemove, exactlyOne("name", "cluster_header"), atLeastOne("weight")),
    "RetryPolicy.RetryBackOff": backOffInOrder(1),
    InternalRedirectPolicy: strings("response_headers_to_copy.*", changeableHeader),
    Tracing: strings("operation|upstream_operation", format),
    "RateLimit.Action": all(
      messages("extension", descriptorExtension),
      strings("remote_address_match.descriptor_value", once("a filter builds it", format)),
    ),
  }),
  ...inPackage("envoy.extensions", {
    "rate_limit_descriptors.expr.v3.Descriptor": all(
      atLeastOne("text", "parsed"),
      strings("text", celExpression(false)),
      when("parsed", unmodelled("a parsed CEL expression")),
    ),
    "rate_limit_descriptors.jwt_claim.v3.Descriptor": exactlyOne("header_name", "cookie"),
    "router.cluster_specifiers.priority_group.v3.PriorityGroupClusterSpecifier": opaque("priority groups"),
    "router.cluster_specifiers.lua.v3.LuaConfig": messages(
      "source_code",
      nonEmptySource,
      content(all(luaScript, picksCluster)),
    ),
    "router.cluster_specifiers.matcher.v3.MatcherClusterSpecifier": messages(
      "cluster_matcher",
      matcher({ inputs: httpInputs, actions: ["envoy.extensions.router.cluster_specifiers.matcher.v3.ClusterAction"] }),
    ),
  }),
};

const formatsDescriptors = "envoy.reloadable_features.enable_formatter_for_ratelimit_action_descriptor_value";

const descriptorFormats = strings(
  "actions.*.generic_key|header_value_match|query_parameter_value_match.descriptor_value",
  format,
);

/** Rate limits in a filter's own config are built by other code than those on a route. */
export const embeddedRateLimits: Rule = messages(
  "rate_limits.*",
  when(
    "stage|disable_key",
    fault("PW217", "Envoy takes stage and disable_key only on a route's own rate_limits", "remove them"),
  ),
  messages("hits_addend", exactlyOne("number", "format"), strings("format", singleCommand)),
  (config, context) => {
    if (runtimeValue(context.bootstrap, formatsDescriptors) === true) descriptorFormats(config, context);
  },
);

import { numberAt } from "../../lib/json.js";
import { all, atLeastOne, fault, inPackage, messages, must, notBuilt, unmodelled, when } from "../compose.js";
import type { Rule, Rules } from "../rule.js";
import { httpInputs, matcher, networkInputs, type Inputs } from "./matcher.js";

const rbacMatchers = (inputs: Inputs): Rule =>
  all(
    messages(
      "matcher|shadow_matcher",
      matcher({ inputs, actions: ["envoy.config.rbac.v3.Action"], stopsAtFirst: true }),
    ),
    when("matcher", messages("rules", notBuilt)),
    when("shadow_matcher", messages("shadow_rules", notBuilt)),
  );

const connection =
  "(Destination|Source)(IP|Port)|DirectSourceIP|ServerName|(Uri|Dns)San|Subject|FilterState|NetworkNamespace";

const ascending: Rule = must(
  (range) => (numberAt(range, "start") ?? 0) < (numberAt(range, "end") ?? 0),
  "the range is empty, as its end is exclusive",
  "make end greater than start",
);

const portRange: Rule = must(
  (range) => ["start", "end"].map((key) => numberAt(range, key) ?? 0).every((port) => port >= 0 && port <= 65536),
  "ports run from 0 to 65535",
  "correct the range",
);

/** A permission or a principal, with those nested in it. */
const noHeaders: Rule = all(
  messages("header", fault("PW217", "the network RBAC filter cannot see headers", "use the HTTP RBAC filter")),
  messages("and_rules|or_rules|and_ids|or_ids.rules|ids.*", (rule, context) => noHeaders(rule, context)),
  messages("not_rule|not_id", (rule, context) => noHeaders(rule, context)),
);

export const rbacRules: Rules = {
  ...inPackage("envoy.config.rbac.v3", {
    Permission: messages("destination_port_range", ascending, portRange),
    Policy: when("condition", unmodelled("a parsed CEL expression")),
  }),
  ...inPackage("envoy.extensions", {
    "filters.http.rbac.v3.RBAC": rbacMatchers({
      ...httpInputs,
      only: new RegExp(`\\.(${connection}|HttpRequestHeaderMatch|DynamicMetadata|HttpAttributesCelMatch)Input$`),
    }),
    "filters.network.rbac.v3.RBAC": all(
      rbacMatchers({ ...networkInputs, only: new RegExp(`\\.(${connection})Input$`) }),
      messages("rules|shadow_rules.policies.*.permissions|principals.*", noHeaders),
    ),
    "rbac.matchers.upstream_ip_port.v3.UpstreamIpPortMatcher": atLeastOne("upstream_ip", "upstream_port_range"),
    "rbac.principals.mtls_authenticated.v3.Config": atLeastOne("san_matcher", "any_validated_client_certificate"),
  }),
};

import { numberAt, objectAt, objectsAt, sharedEnds, stringAt, stringsAt } from "../../lib/json.js";
import type { Json, JsonList, JsonObject } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import { eachChangedRoute, hostPath, hostsOf, routesOf } from "../../traffic/walk.js";
import { all, existingCluster, messages, must, strings, within } from "../compose.js";
import type { Rule, RuleContext } from "../rule.js";
import { neverServed } from "../stalls.js";
import { inlineBytes } from "../values/data-source.js";

// Rules that read a whole route table. Given the table that it succeeds, each looks only at what is new.

const domainsOf = (host: Json | undefined): string[] => stringsAt(host, "domains").map((name) => name.toLowerCase());

function tally(hosts: JsonList): Map<string, number> {
  const counts = new Map<string, number>();
  for (const domain of hosts.flatMap(domainsOf)) counts.set(domain, (counts.get(domain) ?? 0) + 1);
  return counts;
}

const tallies = new WeakMap<JsonList, ReadonlyMap<string, number>>();

/** The cause does not name the other host, which may be another tenant's. */
function checkDomains(hosts: JsonList, old: JsonList, { report, budget }: RuleContext): void {
  const { start, tail } = sharedEnds(hosts, old);
  const fresh = hosts.slice(start, hosts.length - tail);
  const [gone, added] = [tally(old.slice(start, old.length - tail)), tally(fresh)];
  budget.spend(fresh.length);
  const grown = [...added].filter(([domain, count]) => count > (gone.get(domain) ?? 0));
  if (grown.length === 0) return;
  const before = tallies.get(old) ?? tally(old);
  tallies.set(old, before);
  const twice = new Set(
    grown
      .filter(([domain, count]) => (before.get(domain) ?? 0) - (gone.get(domain) ?? 0) + count > 1)
      .map(([domain]) => domain),
  );
  const kept = new Set(twice.size > 0 ? old.slice(start, old.length - tail) : []);
  fresh.forEach((host, offset) => {
    domainsOf(host).forEach((domain, index) => {
      if (kept.has(host) || !twice.has(domain)) return;
      const cause = `the domain ${quoted(domain)} occurs more than once in the route table`;
      report("PW211", [...hostPath(start + offset), "domains", index], cause, "add the routes to the host that has it");
    });
  });
}

const defaultBodyLimit = 4096;

/** What a route takes from its table. */
function routeIn(table: JsonObject): Rule {
  const limit = numberAt(table, "max_direct_response_body_size_bytes") ?? defaultBodyLimit;
  const plugins = new Set(
    objectsAt(table, "cluster_specifier_plugins").map((one) => stringAt(one, "extension", "name")),
  );
  return (route, { report }) => {
    const size = inlineBytes(objectAt(route, "direct_response", "body"))?.length ?? 0;
    const plugin = stringAt(route, "route", "cluster_specifier_plugin");
    if (limit > 0 && size > limit) {
      const fix = "shorten it, or raise the route table's max_direct_response_body_size_bytes";
      report("PW217", ["direct_response", "body"], `the body has ${size} bytes, and the limit is ${limit}`, fix);
    }
    if (plugin !== undefined && !plugins.has(plugin)) {
      const cause = `the route table has no cluster specifier plugin named ${quoted(plugin)}`;
      report("PW225", ["route", "cluster_specifier_plugin"], cause, "add it to cluster_specifier_plugins");
    }
  };
}

function checkRoutes(table: JsonObject, previous: JsonObject | undefined, context: RuleContext): void {
  const check = routeIn(table);
  const settings = ["max_direct_response_body_size_bytes", "cluster_specifier_plugins"];
  const comparable = settings.every((key) => table[key] === previous?.[key]) ? previous : undefined;
  eachChangedRoute(table, comparable, ({ node, path }) => {
    context.budget.spend();
    check(node, within(context, ...path));
  });
}

export function checkRouteTable(table: JsonObject, previous: JsonObject | undefined, context: RuleContext): void {
  checkDomains(hostsOf(table), hostsOf(previous), context);
  checkRoutes(table, previous, context);
}

/** Only a table that comes over RDS subscribes to virtual hosts. */
export const hostDiscovery: Rule = messages(
  "vhds.config_source",
  must(
    (source) => "ads" in source || stringAt(source, "api_config_source", "api_type") === "DELTA_GRPC",
    "VHDS takes only ADS or a DELTA_GRPC source",
    "use one of those",
    "PW255",
  ),
  neverServed("virtual hosts over VHDS"),
);

const mirrors = strings("request_mirror_policies.*.cluster", existingCluster);

/** The clusters that validate_clusters looks up. A route inherits mirrors only where it has none of its own. */
export const routedClusters: Rule = (table, context) =>
  messages("virtual_hosts.*", (host, atHost) => {
    const actions = routesOf(host).map(({ route }) => route);
    if (actions.some((action) => !action?.request_mirror_policies))
      (host.request_mirror_policies ? () => mirrors(host, atHost) : () => mirrors(table, context))();
    messages(
      "routes.*.route",
      strings("cluster", existingCluster),
      strings("weighted_clusters.clusters.*.name", existingCluster),
      mirrors,
    )(host, atHost);
  })(table, context);

/** In a table that a listener holds itself, validate_clusters is on unless it is set. */
export const inlineRouteTable: Rule = all(
  (table, context) => checkRouteTable(table, undefined, context),
  (table, context) => (table.validate_clusters === false ? undefined : routedClusters(table, context)),
);

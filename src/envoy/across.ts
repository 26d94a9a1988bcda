import type { BootstrapPorts } from "../kube/proxy-settings.js";
import { objectsAt, type JsonObject } from "../lib/json.js";
import { quoted } from "../lib/text.js";
import type { ResourceType } from "../xds/resource.js";
import type { ResourceChange, Snapshot } from "../xds/snapshot.js";
import { notesOn } from "./inspect.js";
import { checkNesting } from "./nesting.js";
import { noting, type InspectContext, type Note } from "./notes.js";
import { bootstrapWith, checkAddresses } from "./ports.js";
import type { Fault, RuleContext } from "./rule.js";
import { checkRouteTable, hostDiscovery, routedClusters } from "./rules/route-table.js";
import { reusesPort } from "./rules/sockets.js";
import { unansweredSubscriptions } from "./upstream/subscriptions.js";
import { secretPairings } from "./upstream/tls/pairings.js";

export interface ResourceFault extends Fault {
  readonly type: ResourceType;
  readonly name: string;
}

function checkListener(
  listener: JsonObject,
  before: JsonObject | undefined,
  config: Snapshot,
  context: RuleContext,
  ports: BootstrapPorts | undefined,
): void {
  const moved = ["address", "additional_addresses", "bind_to_port"].some((key) => listener[key] !== before?.[key]);
  const reuseChanged = before !== undefined && reusesPort(listener) !== reusesPort(before);
  if (moved || reuseChanged) {
    const bootstrap = context.bootstrap ?? (ports && bootstrapWith(ports));
    checkAddresses(listener, config.all("Listener"), { ...context, bootstrap });
  }
  if (reuseChanged) {
    const cause = "Envoy does not let an update switch port reuse on or off";
    context.report(
      "PW214",
      ["enable_reuse_port"],
      cause,
      "store the policy before the Gateway, or rename the listener",
    );
  }
}

/** The resources that look clusters up at load: those that changed, and all of them once a cluster has gone. */
function dependants(changes: readonly ResourceChange[], config: Snapshot): readonly ResourceChange[] {
  if (!changes.some(({ type, after }) => type === "Cluster" && !after)) return changes;
  const loaders = ["Listener", "RouteConfiguration"] as const;
  return loaders.flatMap((type) => config.names(type).map((name) => ({ type, name, after: config.get(type, name) })));
}

function missingClusters(
  { type, name, before, after }: ResourceChange,
  config: Snapshot,
  context: InspectContext,
): ResourceFault[] {
  if (!after || (type !== "Listener" && type !== "RouteConfiguration")) return [];
  const needs = notesOn(after, context.schema.resource(type), context, before).filter(({ cluster }) => cluster);
  if (after.validate_clusters === true) routedClusters(after, noting(needs, "build", context));
  const statics = objectsAt(context.bootstrap, "static_resources", "clusters");
  return needs.flatMap(({ code, path, cluster = "" }) => {
    if (config.get("Cluster", cluster) || statics.some((known) => known.name === cluster)) return [];
    const cause = `Envoy looks the cluster ${quoted(cluster)} up as it loads this, and there is none`;
    return { type, name, code, path, cause, fix: "add the cluster, or correct its name" };
  });
}

function changeFaults(
  { type, name, before, after }: ResourceChange,
  config: Snapshot,
  shared: InspectContext,
  ports: BootstrapPorts | undefined,
): ResourceFault[] {
  if (!after) return [];
  const notes: Note[] = [];
  const context = noting(notes, "build", shared);
  checkNesting(after, shared.schema.resource(type), before, context);
  if (type === "Listener") checkListener(after, before, config, context, ports);
  if (type === "RouteConfiguration") {
    checkRouteTable(after, before, context);
    if (after.vhds !== before?.vhds) hostDiscovery(after, context);
  }
  return notes.map(({ code, path, cause, fix }) => ({ type, name, code, path, cause, fix }));
}

/** What Envoy refuses of `changes` because of other resources in `config`, or of the copy that it already runs. */
export const faultsAcross = (
  changes: readonly ResourceChange[],
  config: Snapshot,
  context: InspectContext,
  ports?: BootstrapPorts,
): ResourceFault[] => [
  ...changes.flatMap((change) => changeFaults(change, config, context, ports)),
  ...dependants(changes, config).flatMap((change) => missingClusters(change, config, context)),
  ...secretPairings(changes, config, context),
  ...unansweredSubscriptions(changes, config, context),
];

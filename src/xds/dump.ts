import {
  child,
  equal,
  isList,
  isObject,
  objectAt,
  objectsAt,
  setMember,
  stringAt,
  type Json,
  type JsonObject,
} from "../lib/json.js";
import { share } from "../lib/share.js";
import { normaliseTrusted } from "./normalise.js";
import { resourceName, resourceTypes, type ResourceType } from "./resource.js";
import { snakeCase, type Schema } from "./schema.js";
import { Snapshot } from "./snapshot.js";

/** The copies of one listener that a proxy holds. A dump shows one draining copy even when there are several. */
export interface ListenerStates {
  readonly active?: JsonObject;
  readonly warming?: JsonObject;
  readonly draining?: JsonObject;
}

/** An update that Envoy refused. `details` can quote the whole resource, so it is not fit to show to a tenant. */
export interface Rejection {
  readonly type: ResourceType;
  readonly name: string;
  readonly details: string;
  readonly failed?: JsonObject;
}

/** What one proxy's `/config_dump` says. */
export interface ConfigDump {
  /** The newest accepted copy of each resource that Envoy Gateway sent. */
  readonly config: Snapshot;
  readonly listeners: ReadonlyMap<string, ListenerStates>;
  readonly rejections: readonly Rejection[];
  /** Absent from a dump that was trimmed or made offline. */
  readonly bootstrap?: JsonObject;
  /** The types that the dump has a section for: endpoints are listed only with `?include_eds`. */
  readonly listed: ReadonlySet<ResourceType>;
}

/** The input is not a config dump. */
export class DumpError extends Error {}

/** Where the admin API lists each type: the section, its lists (oldest state first), and the member of an entry. */
export const dumpSections = {
  Listener: { section: "ListenersConfigDump", lists: ["dynamic_listeners"], member: "listener" },
  RouteConfiguration: { section: "RoutesConfigDump", lists: ["dynamic_route_configs"], member: "route_config" },
  Cluster: {
    section: "ClustersConfigDump",
    lists: ["dynamic_active_clusters", "dynamic_warming_clusters"],
    member: "cluster",
  },
  ClusterLoadAssignment: {
    section: "EndpointsConfigDump",
    lists: ["dynamic_endpoint_configs"],
    member: "endpoint_config",
  },
  // A warming secret is one that Envoy asked for and never got.
  Secret: { section: "SecretsConfigDump", lists: ["dynamic_active_secrets"], member: "secret" },
} as const;

/** The proxy loads these from its own files; Envoy Gateway does not serve them. */
const bootstrapSecrets = new Set(["xds_certificate", "xds_trusted_ca"]);

/** Envoy dumps endpoints from its own state, with these values filled in. Envoy Gateway sends none of them. */
const filledIn: JsonObject = {
  health_status: "HEALTHY",
  health_check_config: {},
  policy: { overprovisioning_factor: 140 },
};

function asServed(node: Json): Json {
  if (isList(node)) return node.map(asServed);
  if (!isObject(node)) return node;
  const sent = Object.entries(node).filter(([key, value]) => !equal(value, child(filledIn, key)));
  return Object.fromEntries(sent.map(([key, value]) => [key, asServed(value)]));
}

export interface DumpOptions {
  /** An earlier or related dump, whose unchanged nodes are shared. */
  readonly previous?: ConfigDump;
  /** Awaited between resources, so that a server can answer requests while it reads a large dump. */
  readonly pause?: () => Promise<void> | void;
}

export async function readDump(json: Json, schema: Schema, { previous, pause }: DumpOptions = {}): Promise<ConfigDump> {
  if (!isList(child(json, "configs")))
    throw new DumpError('it has no "configs" list, so it is not an Envoy config dump');
  const sections = new Map(
    objectsAt(json, "configs").map((section) => [stringAt(section, "@type")?.split(".").at(-1), section]),
  );
  const resources = new Map(resourceTypes.map((type) => [type, new Map<string, JsonObject>()]));
  const listeners = new Map<string, ListenerStates>();
  const rejections = new Map<string, Rejection>();
  const neighbours: Partial<Record<ResourceType, JsonObject>> = {};

  const read = (type: ResourceType, value: Json | undefined): JsonObject | undefined => {
    if (!isObject(value)) return undefined;
    const { "@type": _type, ...body } = value;
    const normal = normaliseTrusted(body, schema.resource(type), schema);
    const resource = type === "ClusterLoadAssignment" ? (asServed(normal) as JsonObject) : normal;
    const earlier = previous?.config.get(type, resourceName(type, resource));
    // Neighbours differ in little but their names.
    return (neighbours[type] = share(resource, earlier ?? neighbours[type]));
  };

  for (const type of resourceTypes) {
    const { section, lists, member } = dumpSections[type];
    for (const entry of lists.flatMap((list) => objectsAt(envelope(sections.get(section)), list)).map(envelope)) {
      await pause?.();
      const state = (key: string): JsonObject | undefined => read(type, child(child(entry, key), member));
      const states = {
        active: state("active_state"),
        warming: state("warming_state"),
        draining: state("draining_state"),
      };
      const resource = states.warming ?? states.active ?? read(type, child(entry, member));
      const name = resource ? resourceName(type, resource) : stringAt(entry, "name");
      if (type === "Listener" && name) listeners.set(name, states);
      if (resource && !(type === "Secret" && bootstrapSecrets.has(name ?? "")))
        resources.get(type)?.set(name ?? "", resource);

      // A rejected listener can be listed twice, once with no name.
      const error = envelope(objectAt(entry, "error_state"));
      const failed = read(type, error.failed_configuration);
      const rejected = name ?? (failed && resourceName(type, failed));
      if (rejected !== undefined && "error_state" in entry) {
        rejections.set(`${type} ${rejected}`, {
          type,
          name: rejected,
          details: stringAt(error, "details") ?? "",
          failed,
        });
      }
    }
  }

  const bootstrap = objectAt(sections.get("BootstrapConfigDump"), "bootstrap");
  return {
    config: Snapshot.of(Object.fromEntries([...resources].map(([type, byName]) => [type, [...byName.values()]]))),
    listeners,
    rejections: [...rejections.values()],
    bootstrap:
      bootstrap &&
      share(
        normaliseTrusted(bootstrap, schema.message("envoy.config.bootstrap.v3.Bootstrap"), schema),
        previous?.bootstrap,
      ),
    listed: new Set(resourceTypes.filter((type) => sections.has(dumpSections[type].section))),
  };
}

/** Envoy writes a dump's own members in snake_case, and egctl in lowerCamel. */
function envelope(value: JsonObject | undefined): JsonObject {
  const members: Record<string, Json> = {};
  for (const [key, member] of Object.entries(value ?? {})) {
    setMember(members, snakeCase(key), member);
  }
  return members;
}

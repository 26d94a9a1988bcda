import type { DescField } from "@bufbuild/protobuf";
import { toPointer, type Path } from "../../../src/lib/json.js";
import { resourceName, resourceTypeUrl, typeUrl, type ResourceType } from "../../../src/xds/resource.js";
import { errs, type Context } from "./context.js";
import { locator } from "./locate.js";
import type { Site, Slot } from "./sites.js";
import { fieldValue, itemValue, mapKey, messageValue, step } from "./values.js";

/** Makes one entry of `spec.jsonPatches`. */
type Edit = (slots: readonly Slot[], context: Context) => object;

function entry({ type, resource }: Site, op: string, path: Path, rest: object, { random }: Context) {
  const operation = { op, ...locator(resource, path, random), ...rest };
  return { type: resourceTypeUrl(type), name: resourceName(type, resource), operation };
}

function set({ field, sites }: Slot, context: Context) {
  const { random } = context;
  const site = random.pick(sites);
  const [path, current] = [[...site.path, field.name], site.node[field.name]];
  if (current && field.fieldKind === "list" && random.chance(0.85)) {
    const position = field.name.endsWith("filters") && !errs(context) ? 0 : random.pick([0, "-", current.length - 1]);
    return entry(site, "add", [...path, position], { value: itemValue(field, site.trail, context) }, context);
  }
  if (field.fieldKind === "map") {
    const value = itemValue(field, site.trail, context);
    return entry(site, "add", [...path, mapKey(field, value, context)], { value }, context);
  }
  const value = fieldValue(field, site.trail, context);
  const rival = field.oneof?.fields.find((other) => other !== field && other.name in site.node);
  if (!rival || errs(context))
    return entry(site, current !== undefined && random.chance(0.7) ? "replace" : "add", path, { value }, context);
  const { [rival.name]: dropped, ...kept } = site.node;
  return entry(site, "replace", site.path, { value: { ...kept, [field.name]: value } }, context);
}

const setAny: Edit = (slots, context) => set(context.random.pick(slots), context);

const setAmong =
  (fields: RegExp): Edit =>
  (slots, context) =>
    setAny(
      slots.filter(({ field }) => fields.test(step(field))),
      context,
    );

/** A field that the config sets, or one item of it. */
function existing(slots: readonly Slot[], { random }: Context, accepts = (_field: DescField) => true) {
  const sitesWith = ({ field, sites }: Slot) => sites.filter(({ node }) => field.name in node);
  const slot = random.pick(slots.filter((slot) => accepts(slot.field) && sitesWith(slot).length > 0));
  const site = random.pick(sitesWith(slot));
  const [path, value] = [[...site.path, slot.field.name], site.node[slot.field.name]];
  const index = Array.isArray(value) && random.chance(0.7) ? random.below(value.length) : undefined;
  return {
    slot,
    site,
    index,
    ...(index === undefined ? { path, value } : { path: [...path, index], value: value[index] }),
  };
}

const change: Edit = (slots, context) => {
  const { slot, site } = existing(slots, context);
  return set({ field: slot.field, sites: [site] }, context);
};

const remove: Edit = (slots, context) => {
  const { site, path } = existing(slots, context);
  return entry(site, "remove", path, {}, context);
};

const test: Edit = (slots, context) => {
  const { site, path, value } = existing(slots, context);
  return entry(site, "test", path, { value: errs(context) ? "other" : value }, context);
};

/** Within a list, or to the same field of another message in the resource. */
const transfer =
  (op: "move" | "copy"): Edit =>
  (slots, context) => {
    const { random } = context;
    const { slot, site, path, index } = existing(
      slots,
      context,
      ({ fieldKind }) => fieldKind === "list" || random.chance(0.2),
    );
    const target = random.pick(slot.sites.filter(({ resource }) => resource === site.resource));
    const position = index === undefined ? [] : [random.pick([0, "-"])];
    return entry(site, op, [...target.path, slot.field.name, ...position], { from: toPointer(path) }, context);
  };

function outline(type: ResourceType, context: Context) {
  const field = (message: string, name: string) =>
    fieldValue(
      context.schema.message(message).fields.find((field) => field.name === name)!,
      [],
      context,
    );
  const { random, base } = context;
  const address = { socket_address: { address: "127.0.0.1", port_value: 11_003 } };
  if (type === "Listener") {
    const proxy = {
      "@type": typeUrl("envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy"),
      stat_prefix: "added",
      cluster: base.Cluster[0].name,
    };
    const filters = random.chance(0.7)
      ? [{ name: "proxy", typed_config: proxy }]
      : field("envoy.config.listener.v3.FilterChain", "filters");
    return { address, filter_chains: [{ filters }] };
  }
  const cluster = "envoy.config.cluster.v3.Cluster";
  const plain = { cluster_name: "added", endpoints: [{ lb_endpoints: [{ endpoint: { address } }] }] };
  const kind = random.chance(0.75)
    ? { type: random.pick(["STATIC", "STRICT_DNS", "LOGICAL_DNS"]) }
    : { cluster_type: field(cluster, "cluster_type") };
  return {
    ...kind,
    connect_timeout: "1s",
    load_assignment: random.chance(0.6) ? plain : field(cluster, "load_assignment"),
  };
}

const create =
  (type: "Listener" | "Cluster"): Edit =>
  (_slots, context) => {
    const { type: _, cluster_type, ...extras } = messageValue(context.schema.resource(type), [], context);
    const name = errs(context) ? context.random.pick([context.base[type][0].name, "xds_cluster"]) : "added";
    const value = { ...extras, ...outline(type, context), name };
    return { type: resourceTypeUrl(type), name, operation: { op: "add", path: "", value } };
  };

/** By weight. Every field of every message in the config is equally likely under `setAny`. */
export const edits: [number, Edit][] = [
  [34, setAny],
  [16, setAmong(/^HttpConnectionManager\.http_filters$/)],
  [5, setAmong(/\.typed_per_filter_config$/)],
  [7, setAmong(/^(FilterChain\.filters|Listener\.listener_filters|\w+\.access_log|HttpConnectionManager\.tracing)$/)],
  [8, setAmong(/^Cluster\.(transport_socket|health_checks|load_balancing_policy|typed_extension_protocol_options)$/)],
  [5, setAmong(/^(VirtualHost\.routes|RouteConfiguration\.virtual_hosts|Listener\.filter_chains|\w+_headers_to_add)$/)],
  [6, create("Cluster")],
  [2, create("Listener")],
  [6, change],
  [5, remove],
  [2, transfer("move")],
  [2, transfer("copy")],
  [2, test],
];

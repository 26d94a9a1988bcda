/*
 * The names that Envoy Gateway gives to xDS resources and their parts (internal/gatewayapi/helpers.go and
 * internal/xds/translator/listener.go). A patch can give any name to anything, so a name proves ownership only in the
 * unpatched config.
 */

export interface ObjectName {
  readonly namespace: string;
  readonly name: string;
}

/** One listener of a Gateway, or of a ListenerSet attached to it. */
export interface SectionName {
  readonly gateway: ObjectName;
  readonly listenerSet?: ObjectName;
  readonly section: string;
}

/**
 * `namespace/gateway/listener`, or `namespace/gateway/set-namespace/set/listener`. It names an HTTPS listener's filter
 * chain and route table. In the default scheme, that of the first listener on a port also names the xDS listener, and
 * the chain and route table of plain HTTP.
 */
export const sectionName = ({ gateway, listenerSet, section }: SectionName): string =>
  [gateway.namespace, gateway.name, ...(listenerSet ? [listenerSet.namespace, listenerSet.name] : []), section].join(
    "/",
  );

export function parseSectionName(text: string): SectionName | undefined {
  const parts = text.split("/");
  if ((parts.length !== 3 && parts.length !== 5) || parts.includes("")) return undefined;
  const objectAt = (index: number): ObjectName => ({ namespace: parts[index] ?? "", name: parts[index + 1] ?? "" });
  return {
    gateway: objectAt(0),
    listenerSet: parts.length === 5 ? objectAt(2) : undefined,
    section: parts.at(-1) ?? "",
  };
}

const quicSuffix = "-quic";

/** The listener whose HTTP/3 counterpart has this name in the default scheme. */
export const parseQuicName = (text: string): string | undefined =>
  text.endsWith(quicSuffix) ? text.slice(0, -quicSuffix.length) : undefined;

/** Under XDSNameSchemeV2, `tcp` and `udp` name listeners, and `http` the chain and route table of plain HTTP. */
export interface PortName {
  readonly protocol: "tcp" | "udp" | "http";
  /** The Gateway's port, which may not be the one that Envoy binds. */
  readonly port: number;
}

export const portName = ({ protocol, port }: PortName): string => `${protocol}-${port}`;

export function parsePortName(text: string): PortName | undefined {
  const [, protocol, port] = /^(tcp|udp|http)-(\d+)$/.exec(text) ?? [];
  return protocol === undefined ? undefined : { protocol: protocol as PortName["protocol"], port: Number(port) };
}

/** Envoy Gateway adds this listener to every config, for the kubelet's probe. */
export const isReadinessListener = (name: string): boolean => name.startsWith("envoy-gateway-proxy-ready");

const builtInNames =
  /^(envoy-gateway-proxy-|(xds_cluster|prometheus_stats|ratelimit_cluster|wasm_cluster|EmptyCluster)$|otel_metric_sink_)/;

/** The listeners and clusters that Envoy Gateway makes for its own use. */
export const isBuiltInName = (name: string): boolean => builtInNames.test(name);

const underscored = (hostname: string): string => hostname.replaceAll(".", "_");

/** Pass no `section` for XDSNameSchemeV2. */
export const virtualHostName = (hostname: string, section?: SectionName): string =>
  section ? `${sectionName(section)}/${underscored(hostname)}` : underscored(hostname);

/** `host` is as in the name: a hostname with underscores for its dots. */
export function parseVirtualHostName(text: string): { readonly section?: SectionName; readonly host: string } {
  const slash = text.lastIndexOf("/");
  return { section: slash < 0 ? undefined : parseSectionName(text.slice(0, slash)), host: text.slice(slash + 1) };
}

/** The Kubernetes object that a route, a cluster or a filter is named after. */
export interface Source extends ObjectName {
  /** In lower case, as in the name. */
  readonly kind: string;
}

/** What the names of everything made from one object start with, as in `httproute/shop/cart`. */
export const sourcePrefix = ({ kind, namespace, name }: Source): string => `${kind.toLowerCase()}/${namespace}/${name}`;

/** Reads any `kind/namespace/name/…`, whatever the kind. `rest` is the parts that follow. */
export function parseSource(text: string): (Source & { readonly rest: readonly string[] }) | undefined {
  const [kind = "", namespace = "", name, ...rest] = text.split("/");
  return name === undefined ? undefined : { kind, namespace, name, rest };
}

/** Whether Envoy Gateway names anything after objects of this kind. */
export const isSourceKind = (kind: string): boolean =>
  /^(\w+route|\w+policy|service|serviceimport|backend|envoyproxy)$/i.test(kind);

/** Whether a name is made of parts, as are all that Envoy Gateway derives from a namespaced object. */
export const hasParts = (name: string): boolean => name.includes("/");

/** For a name of unknown form, in which any part may be the namespace. */
export const mentionsNamespace = (name: string, namespace: string): boolean => name.split("/").includes(namespace);

/** What the routes of one rule start with, or without `rule`, those of every rule. */
export const rulePrefix = (route: Source, rule?: number | string): string =>
  `${sourcePrefix(route)}/rule/${rule === undefined ? "" : `${rule}/`}`;

export interface RouteName extends Source {
  /** Positions in the object's spec, so reordering its rules hands a name to another match. */
  readonly rule: number;
  /** -1 for a rule without matches. */
  readonly match: number;
  /** The route that Envoy Gateway adds for the preflight requests of a CORS filter. */
  readonly isPreflight: boolean;
  /** A hostname with underscores for its dots. */
  readonly host: string;
}

export const routeName = (route: RouteName): string =>
  `${rulePrefix(route, route.rule)}match/${route.match}/${route.isPreflight ? "cors-preflight/" : ""}${underscored(route.host)}`;

const routePattern = /^(\w+route)\/([^/]+)\/([^/]+)\/rule\/(\d+)\/match\/(-?\d+)\/(cors-preflight\/)?([^/]+)$/;

export function parseRouteName(text: string): RouteName | undefined {
  const [, kind, namespace = "", name = "", rule, match, preflight, host = ""] = routePattern.exec(text) ?? [];
  if (kind === undefined) return undefined;
  return { kind, namespace, name, rule: Number(rule), match: Number(match), isPreflight: !!preflight, host };
}

/** A policy, and the part of it that a cluster or a filter serves. */
export interface PolicyPart extends ObjectName {
  readonly kind: "SecurityPolicy" | "EnvoyExtensionPolicy";
  /** Such as `extauth`, `oidc`, `jwt` or `extproc`. */
  readonly feature?: string;
  /** The position in the policy's list of them. */
  readonly index: number;
}

const policyKinds = ["SecurityPolicy", "EnvoyExtensionPolicy"] as const;

/** `kind/namespace/name[/feature/index]` */
export function parsePolicyPart(text: string): PolicyPart | undefined {
  const source = parseSource(text);
  const kind = policyKinds.find((known) => known.toLowerCase() === source?.kind);
  if (!source || !kind) return undefined;
  const [feature, index = 0] = source.rest;
  return { kind, namespace: source.namespace, name: source.name, feature, index: Number(index) };
}

/** What a cluster was made for. Its endpoints have the same name. */
export type ClusterName =
  /** `rule` is -1 for TCP, TLS and UDP. `backend` is given where each backend has a cluster of its own. */
  | { readonly for: "rule"; readonly route: Source; readonly rule: number; readonly backend?: number }
  | { readonly for: "mirror"; readonly route: Source; readonly rule: number }
  /** With mergeBackends, the routes to one Service, ServiceImport or Backend share a cluster. */
  | { readonly for: "backend"; readonly backend: Source }
  | { readonly for: "policy"; readonly policy: PolicyPart }
  | { readonly for: "accessLog"; readonly type: "otel" | "als"; readonly setting: number; readonly sink: number }
  | { readonly for: "tracing" };

export const ruleClusterName = (route: Source, rule: number): string => `${sourcePrefix(route)}/rule/${rule}`;

/** Nothing for a cluster that is built in, or is named after a URL. */
export function parseClusterName(text: string): ClusterName | undefined {
  if (text === "tracing") return { for: "tracing" };
  const [, type, setting, sink] = /^accesslog_(otel|als)_(\d+)_(\d+)$/.exec(text) ?? [];
  if (type === "otel" || type === "als")
    return { for: "accessLog", type, setting: Number(setting), sink: Number(sink) };
  const policy = parsePolicyPart(text);
  if (policy) return { for: "policy", policy };
  const parsed = parseSource(text);
  if (!parsed) return undefined;
  const { rest, ...source } = parsed;
  if (["service", "serviceimport", "backend"].includes(source.kind)) return { for: "backend", backend: source };
  const [, rule, mirror, backend] = /^rule\/(-?\d+)(-mirror-\d+)?(?:\/backend\/(-?\d+))?$/.exec(rest.join("/")) ?? [];
  if (rule === undefined || !source.kind.endsWith("route")) return undefined;
  if (mirror) return { for: "mirror", route: source, rule: Number(rule) };
  return {
    for: "rule",
    route: source,
    rule: Number(rule),
    backend: backend === undefined ? undefined : Number(backend),
  };
}

/** Where a weighted route sends the share of a backend that does not resolve. No such cluster exists. */
export const invalidBackendCluster = "invalid-backend-cluster";

/**
 * The namespace of a certificate (`namespace/secret`), a client CA or revocation list (`namespace/policy/ca.crt`, or
 * `gateway/namespace/name/…/ca.crt` for a Gateway's own) or an OIDC secret (`oauth2/use/securitypolicy/namespace/name`).
 */
export function namespaceOfSecret(name: string): string | undefined {
  const parts = name.split("/");
  if (parts.length > 3 && parts[0] === "oauth2") return parts.at(-2);
  if (parts.length > 3 && parts[0] === "gateway") return parts[1];
  return parts.length > 1 ? parts[0] : undefined;
}

/** The CA of a BackendTLSPolicy or a Backend is named `name/namespace-ca`, which a certificate could be named too. */
export const isBackendCaOf = (name: string, namespace: string): boolean => name.endsWith(`/${namespace}-ca`);

/** Whether a secret is the CA or the revocation list that this policy, Backend or Gateway names. */
export const isCaOf = (secret: string, { namespace, name }: Partial<ObjectName>): boolean =>
  secret === `${name}/${namespace}-ca` ||
  [`${namespace}/${name}/`, `gateway/${namespace}/${name}/`].some((start) => secret.startsWith(start));

export interface FilterName {
  /** Such as `envoy.filters.http.ext_authz`. */
  readonly type: string;
  /** Such as `ext_authz`. Empty for a name that is not that of one of Envoy's HTTP filters. */
  readonly family: string;
  /** For a filter that is added once for each policy, such as `securitypolicy/shop/auth`. */
  readonly instance?: string;
}

export function parseFilterName(text: string): FilterName {
  const slash = text.indexOf("/");
  const family = /^envoy\.filters\.http\.(\w+)/.exec(text)?.[1] ?? "";
  return slash < 0 ? { type: text, family } : { type: text.slice(0, slash), family, instance: text.slice(slash + 1) };
}

/** Whether the filter has this name, or is an instance under it. */
export const isFilterNamed = (filter: string | undefined, name: string): boolean =>
  filter !== undefined && `${filter}/`.startsWith(`${name}/`);

import type { JsonObject } from "../../lib/json.js";
import type { Owner } from "../../xds/resource.js";
import type { Chain, Filter, Manager, Route } from "../walk.js";

/*
 * The table of effective routes: what a final config means for requests. Entry → scope → route, each plain data that
 * is shared between configs for as long as the nodes that it was read from are. Configs can hold secrets, so nothing
 * of type JsonObject here is fit to show.
 */

export type Protocol = "HTTP" | "HTTPS" | "TLS" | "TCP" | "UDP";

/** Where connections come in: one filter chain of a listener, or a UDP proxy. */
export interface Entry {
  readonly listener: string;
  /** Absent for a UDP proxy. */
  readonly chain?: Chain;
  /** The Gateway's port. Envoy binds one below 1024 at 10000 more. */
  readonly port: number;
  readonly transport: "tcp" | "udp";
  readonly protocol: Protocol;
  /** Empty where the chain takes any. */
  readonly serverNames: readonly string[];
  /** The context with which Envoy terminates TLS. */
  readonly tls?: JsonObject;
  /** With its config in normal form. Absent where bytes are passed on. */
  readonly manager?: Manager;
  /** The config of the TCP or UDP proxy. */
  readonly proxy?: JsonObject;
  /** Those of the connection, which every route behind it has. */
  readonly protections: readonly Protection[];
  /** The listener, without its chains. */
  readonly settings: JsonObject;
}

/** What the routes of one virtual host share. It stays the same object when only routes change. */
export interface Scope {
  readonly entry: Entry;
  /** The route table without its hosts, and the virtual host without its routes. Both are empty without HTTP. */
  readonly table: JsonObject;
  readonly host: JsonObject;
  readonly domains: readonly string[];
  /** Those that run on a route with no overrides of its own. */
  readonly filters: readonly RunningFilter[];
}

/** An HTTP filter that a route's requests pass through. */
export interface RunningFilter {
  readonly name: string;
  /** The full name of its config's type. Empty if the config is discovered elsewhere. */
  readonly type: string;
  /** Its item in `http_filters`. */
  readonly node: Filter;
  /** What it goes by here: its own config, with the override applied as that filter applies it. */
  readonly config: JsonObject;
  /** The most specific per-route config, as written. */
  readonly override?: JsonObject;
  /** A matcher, or the choice of a weighted cluster, lets some requests skip it. */
  readonly conditional?: boolean;
  /** The policy that it was made for, where the config says. */
  readonly owner?: Owner;
}

export type ProtectionKind =
  | "tls"
  | "client-certificate"
  | "jwt"
  | "oidc"
  | "basic-auth"
  | "api-key"
  | "ext-auth"
  | "rbac"
  | "local-rate-limit"
  | "global-rate-limit";

/** How a request can get past a protection. */
export type Gap =
  /** It passes if it shows no credential. */
  | "optional"
  /** It passes if the check fails, or the service that makes it does. */
  | "fails-open"
  /** Only some requests are checked. */
  | "partial";

export interface Protection {
  readonly kind: ProtectionKind;
  readonly gaps: readonly Gap[];
  /** The HTTP filter that provides it. Absent for one of the connection. */
  readonly filter?: RunningFilter;
  readonly owner?: Owner;
}

export interface Target {
  readonly cluster: string;
  /** From 0 to 1. */
  readonly share: number;
}

export type Action =
  | { readonly kind: "forward"; readonly targets: readonly Target[] }
  | { readonly kind: "redirect"; readonly status: number }
  | { readonly kind: "respond"; readonly status: number }
  /** `reason` is a clause, such as "a request header names the cluster". */
  | { readonly kind: "unknown"; readonly reason: string };

/** One row. A TCP, TLS or UDP route has an empty `node` and `match`, and no filters. */
export interface EffectiveRoute {
  readonly scope: Scope;
  readonly node: Route;
  /** The xDS route's name, or without HTTP the chain's. */
  readonly name?: string;
  readonly match: JsonObject;
  /** As the final config has it. A patch can write any, so ask the base where the answer grants a right. */
  readonly owner?: Owner;
  readonly action: Action;
  /** In the order in which they see a request. */
  readonly filters: readonly RunningFilter[];
  /** Those of the connection first. */
  readonly protections: readonly Protection[];
}

import { numberAt, objectAt, objectsAt, stringAt, stringsAt, type JsonObject } from "../../lib/json.js";
import { inRange } from "../../release/version.js";
import { payloadType } from "../../xds/payload.js";
import type { Schema } from "../../xds/schema.js";
import type { Entry } from "../table/types.js";
import { boundPort } from "../walk.js";
import { matchesString } from "./strings.js";
import { authorityOf, type Request } from "./request.js";

/** Null is a header whose value, or presence, only the proxy knows. */
type Fields = Map<string, readonly string[] | null>;

/** By name in lower case, pseudo-headers included. */
export class Headers {
  constructor(
    private readonly fields: Fields,
    private readonly joins: boolean,
  ) {}

  /** The first value. */
  get(name: string): string | null | undefined {
    const values = this.fields.get(name);
    return values && values[0];
  }

  /** What a HeaderMatcher tries: each value of a repeated header, or before Envoy 1.39 all of them as one. */
  valuesToMatch(name: string): readonly string[] | null {
    const values = this.fields.get(name);
    return values === undefined ? [] : values && this.joins ? [values.join(",")] : values;
  }

  get cookies(): string {
    return this.fields.get("cookie")?.join(";") ?? "";
  }

  /** The table's `internal_only_headers` are taken off the requests of clients that Envoy does not trust. */
  withInternalInDoubt(table: JsonObject): Headers {
    const names = stringsAt(table, "internal_only_headers").map((name) => name.toLowerCase());
    const doubted = names.filter((name) => this.fields.has(name)).map((name) => [name, null] as const);
    return doubted.length > 0 ? new Headers(new Map([...this.fields, ...doubted]), this.joins) : this;
  }
}

function append(headers: Fields, name: string, value: string | null): void {
  const old = headers.get(name);
  headers.set(name, old === null || value === null ? null : [...(old ?? []), value]);
}

function mutate(headers: Fields, mutation: JsonObject): void {
  const removed = objectAt(mutation, "remove_on_match", "key_matcher");
  if (removed)
    for (const name of headers.keys()) if (name[0] !== ":" && matchesString(removed, name)) headers.delete(name);
  if (typeof mutation.remove === "string") headers.delete(mutation.remove.toLowerCase());
  const name = stringAt(mutation, "append", "header", "key")?.toLowerCase();
  if (name === undefined) return;
  const text = stringAt(mutation, "append", "header", "value") ?? "";
  const value = text.replaceAll("%%", "").includes("%") ? null : text.replaceAll("%%", "%");
  if (value === "" && !objectAt(mutation, "append")?.keep_empty_value) return;
  const action = stringAt(mutation, "append", "append_action");
  if (action === undefined) return append(headers, name, value);
  if (action === "OVERWRITE_IF_EXISTS_OR_ADD" || headers.has(name) === (action === "OVERWRITE_IF_EXISTS"))
    headers.set(name, value === null ? null : [value]);
}

export const withoutPort = (authority: string): string => authority.replace(/:\d+$/, "");

function strippedAuthority(written: string, entry: Entry, manager: JsonObject): string {
  const authority = manager.strip_trailing_host_dot ? written.replace(/\.(?=(:\d+)?$)/, "") : written;
  const strips =
    manager.strip_any_host_port ??
    (manager.strip_matching_host_port && authority.endsWith(`:${boundPort(entry.settings)}`));
  return strips ? withoutPort(authority) : authority;
}

export const hasUnderscore = ({ headers }: Request): boolean => headers.some(([name]) => name.includes("_"));

export const underscoreAction = (manager: JsonObject): string | undefined =>
  stringAt(manager, "common_http_protocol_options", "headers_with_underscores_action");

/** What routes are matched against: ConnectionManagerUtility::mutateRequestHeaders, and the early mutations. */
export function headersSeen(request: Request, path: string, entry: Entry, schema: Schema): Headers {
  const manager = entry.manager?.node ?? {};
  const headers: Fields = new Map();
  const dropsUnderscores = underscoreAction(manager) === "DROP_HEADER";
  for (const [name, value] of request.headers)
    if (!dropsUnderscores || !name.includes("_")) append(headers, name.toLowerCase(), value);
  headers.set(":authority", [strippedAuthority(headers.get("host")?.[0] ?? authorityOf(request), entry, manager)]);
  headers.set(":method", [request.method]).set(":path", [path]).delete("host");

  const trustsProto = manager.use_remote_address !== true || (numberAt(manager, "xff_num_trusted_hops") ?? 0) > 0;
  const proto = (trustsProto ? headers.get("x-forwarded-proto")?.[0] : undefined) ?? (entry.tls ? "https" : "http");
  headers.set("x-forwarded-proto", [proto]);
  const known = /^https?$/.test(proto) ? proto : request.scheme;
  headers.set(":scheme", [stringAt(manager, "scheme_header_transformation", "scheme_to_overwrite") ?? known]);
  const proxys = ["x-forwarded-for", "x-request-id", "x-envoy-internal", "x-envoy-external-address"];
  for (const name of [...proxys, ...headers.keys()])
    if (proxys.includes(name) || /^(x-envoy-|x-forwarded-(port|client-cert)$)/.test(name)) headers.set(name, null);

  for (const { typed_config: extension } of objectsAt(manager, "early_header_mutation_extensions"))
    if (payloadType(extension).endsWith(".HeaderMutation"))
      for (const mutation of objectsAt(extension, "mutations")) mutate(headers, mutation);
  return new Headers(headers, inRange(schema.version, { before: "v1.9" }));
}

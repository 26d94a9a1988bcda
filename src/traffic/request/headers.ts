import { numberAt, objectAt, objectsAt, stringAt, stringsAt, type JsonObject } from "../../lib/json.js";
import { payloadType } from "../../xds/payload.js";
import type { Entry } from "../table/types.js";
import { boundPort } from "../walk.js";
import { matchesString } from "./strings.js";
import { authorityOf, type Request } from "./request.js";

/** By name in lower case, pseudo-headers included. Null is a header whose value, or presence, only the proxy knows. */
export type Headers = ReadonlyMap<string, string | null>;

type Editable = Map<string, string | null>;

function append(headers: Editable, name: string, value: string | null): void {
  const old = headers.get(name);
  const separator = name === "cookie" ? "; " : ",";
  headers.set(name, old === undefined ? value : old === null || value === null ? null : `${old}${separator}${value}`);
}

function mutate(headers: Editable, mutation: JsonObject): void {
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
    headers.set(name, value);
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
export function headersSeen(request: Request, path: string, entry: Entry, manager: JsonObject): Headers {
  const headers: Editable = new Map();
  const dropsUnderscores = underscoreAction(manager) === "DROP_HEADER";
  for (const [name, value] of request.headers)
    if (!dropsUnderscores || !name.includes("_")) append(headers, name.toLowerCase(), value);
  headers.set(":authority", strippedAuthority(headers.get("host") ?? authorityOf(request), entry, manager));
  headers.set(":method", request.method).set(":path", path).delete("host");

  const trustsProto = manager.use_remote_address !== true || (numberAt(manager, "xff_num_trusted_hops") ?? 0) > 0;
  const proto = (trustsProto ? headers.get("x-forwarded-proto") : undefined) ?? (entry.tls ? "https" : "http");
  headers.set("x-forwarded-proto", proto);
  const known = /^https?$/.test(proto) ? proto : request.scheme;
  headers.set(":scheme", stringAt(manager, "scheme_header_transformation", "scheme_to_overwrite") ?? known);
  const proxys = ["x-forwarded-for", "x-request-id", "x-envoy-internal", "x-envoy-external-address"];
  for (const name of [...proxys, ...headers.keys()])
    if (proxys.includes(name) || /^(x-envoy-|x-forwarded-(port|client-cert)$)/.test(name)) headers.set(name, null);

  for (const { typed_config: extension } of objectsAt(manager, "early_header_mutation_extensions"))
    if (payloadType(extension).endsWith(".HeaderMutation"))
      for (const mutation of objectsAt(extension, "mutations")) mutate(headers, mutation);
  return headers;
}

/** The table's `internal_only_headers` are taken off the requests of clients that Envoy does not trust. */
export function withInternalInDoubt(headers: Headers, table: JsonObject): Headers {
  const doubted = stringsAt(table, "internal_only_headers").filter((name) => headers.has(name.toLowerCase()));
  return doubted.length > 0
    ? new Map([...headers, ...doubted.map((name) => [name.toLowerCase(), null] as const)])
    : headers;
}

import type { VersionRange } from "../../release/version.js";
import { joined } from "../compose.js";

/** Why Envoy refuses a command's parameter, if it does. */
type Parameter = (text: string) => string | undefined;

export interface Command {
  readonly parameter: "none" | "optional" | "required";
  /** Whether it takes `:length`. */
  readonly truncates: boolean;
  readonly refuses?: Parameter;
  /** The versions of Envoy that have it, where not all do. */
  readonly envoy?: VersionRange;
}

const choice =
  (...allowed: string[]): Parameter =>
  (text) =>
    allowed.includes(text) ? undefined : `takes ${joined(allowed.filter(Boolean), "or")}`;

/** Parameters separated by colons. Envoy ignores any further ones. */
const parts =
  (...each: Parameter[]): Parameter =>
  (text) => {
    const given = text.split(":");
    return each.map((refuses, index) => refuses(given[index] ?? "")).find(Boolean);
  };

const headerNames: Parameter = (text) => {
  const names = text.split("?");
  if (names.length > 2) return "takes at most one alternative header";
  return names.every((name) => /^:?[\w!#$%&'*+.^`|~-]*$/.test(name)) ? undefined : "has an invalid header name";
};

const timeFormat: Parameter = (text) => (/%[-_0^#]*[1-9]*[EO]?n/.test(text) ? "may not print a newline" : undefined);

const filterState: Parameter = (text) => {
  const [key, form, field] = text.split(":");
  if (!key) return "needs a key";
  if ((form === "FIELD") !== Boolean(field)) return "takes a field name with FIELD, and only then";
  return choice("", "PLAIN", "TYPED", "FIELD")(form ?? "");
};

const timePoints: Parameter = (text) => {
  const [, end, unit = "ms", extra] = text.split(":");
  return end === undefined || extra !== undefined
    ? "takes START:END or START:END:UNIT"
    : choice("ms", "us", "ns")(unit);
};

const metadataKinds = "DYNAMIC CLUSTER ROUTE UPSTREAM_HOST LISTENER LISTENER_FILTER_CHAIN VIRTUAL_HOST".split(" ");

const certificateField: Parameter = (text) =>
  choice("by", "hash", "cert", "chain", "subject", "uri", "dns")(text.toLowerCase());

/** `A_{B,C}` stands for `A_B` and `A_C`. */
function expand(name: string): string[] {
  const [, before, options, after] = /^([^{]*)\{([^}]*)\}(.*)$/.exec(name) ?? [];
  return options === undefined ? [name] : options.split(",").flatMap((option) => expand(`${before}${option}${after}`));
}

function commands(names: string, parameter: Command["parameter"], truncates: boolean, refuses?: Parameter) {
  return names
    .split(/\s+/)
    .flatMap(expand)
    .map((name): [string, Command] => [name, { parameter, truncates, refuses }]);
}

const plain = `ACCESS_LOG_TYPE BYTES_{RECEIVED,SENT,RETRANSMITTED} CONNECTION_{ID,TERMINATION_DETAILS} CUSTOM_FLAGS
  DURATION FILTER_CHAIN_NAME GRPC_STATUS_NUMBER HOSTNAME LOCAL_REPLY_BODY PACKETS_RETRANSMITTED PROTOCOL
  {REQUEST,RESPONSE}_{DURATION,TX_DURATION,HEADERS_BYTES} RESPONSE_{CODE,FLAGS,FLAGS_LONG,TRAILERS_BYTES}
  ROUNDTRIP_DURATION ROUTE_NAME {SPAN,STREAM,TRACE,UNIQUE}_ID TLS_{JA3,JA4}_FINGERPRINT VIRTUAL_CLUSTER_NAME
  {UP,DOWN}STREAM_{WIRE,HEADER,DECOMPRESSED_HEADER}_BYTES_{RECEIVED,SENT} {UP,DOWN}STREAM_{LOCAL,REMOTE}_{ADDRESS,PORT}
  {UP,DOWN}STREAM_TLS_{CIPHER,VERSION,SESSION_ID} {UP,DOWN}STREAM_PEER_{ISSUER,CERT,SUBJECT}
  {UP,DOWN}STREAM_{PEER,LOCAL}_{URI,DNS,IP}_SAN
  {UP,DOWN}STREAM_{DETECTED_CLOSE_TYPE,LOCAL_CLOSE_REASON,TRANSPORT_FAILURE_REASON}
  UPSTREAM_{PROTOCOL,HOST,CLUSTER,CLUSTER_RAW,REMOTE_ADDRESS_ENDPOINT_ID,REQUEST_ATTEMPT_COUNT}
  UPSTREAM_{HOST_NAME,HOSTS_ATTEMPTED,HOST_NAMES_ATTEMPTED}{,_WITHOUT_PORT}
  UPSTREAM_CONNECTION_{ID,IDS_ATTEMPTED,POOL_READY_DURATION}
  DOWNSTREAM_{HANDSHAKE_DURATION,LOCAL_SUBJECT} DOWNSTREAM_DIRECT_{LOCAL,REMOTE}_{ADDRESS,PORT}
  DOWNSTREAM_{,DIRECT_}LOCAL_ADDRESS_ENDPOINT_ID DOWNSTREAM_{PEER,LOCAL}_{EMAIL,OTHERNAME}_SAN
  DOWNSTREAM_PEER_{FINGERPRINT,CHAIN_FINGERPRINTS}_{1,256}
  DOWNSTREAM_PEER_{SERIAL,CHAIN_SERIALS,ISSUER_FINGERPRINT_256,ISSUER_SERIAL}`;

const since = (version: string, names: string): [string, Command][] =>
  commands(names, "none", false).map(([name, command]) => [name, { ...command, envoy: { since: version } }]);

/** The commands that need no formatter extension (source/common/formatter/stream_info_formatter.cc and its siblings). */
export const builtInCommands: ReadonlyMap<string, Command> = new Map([
  ...commands(plain, "none", false),
  ...since("1.39", "{UP,DOWN}STREAM_TLS_GROUP UPSTREAM_SERVER_NAME"),
  ...since("1.40", "DOWNSTREAM_CX_RTT LISTENER_NAME ROUTE_RESOLUTION_{COUNT,TIME_US}"),
  ...commands("REQ RESP TRAILER {REQUEST,RESPONSE}_HEADER RESPONSE_TRAILER", "required", true, headerNames),
  ...commands("STREAM_INFO_REQ", "required", true, headerNames),
  ...commands("QUERY_PARAM DYNAMIC_METADATA ENVIRONMENT COALESCE {,TYPED_}CEL", "required", true),
  ...commands("{CLUSTER,UPSTREAM}_METADATA", "required", false),
  ...commands("{UPSTREAM,DOWNSTREAM,DOWNSTREAM_DIRECT}_{LOCAL,REMOTE}_ADDRESS_WITHOUT_PORT", "optional", false),
  ...commands("RESPONSE_CODE_DETAILS", "optional", false),
  ...commands("{START,EMIT}_TIME{,_LOCAL} {UP,DOWN}STREAM_PEER_CERT_V_{START,END}", "optional", false, timeFormat),
  ...commands("GRPC_STATUS", "optional", false, choice("CAMEL_STRING", "SNAKE_STRING", "NUMBER")),
  ...commands("QUERY_PARAMS", "optional", true, choice("ORIG", "DECODED")),
  ...commands("PATH", "optional", true, parts(choice("", "WQ", "NQ"), choice("", "ORIG", "PATH", "ORIG_OR_PATH"))),
  ...commands(
    "REQUESTED_SERVER_NAME",
    "optional",
    false,
    parts(choice("", "SNI_ONLY", "SNI_FIRST", "HOST_FIRST"), choice("", "ORIG_OR_HOST", "HOST", "ORIG")),
  ),
  ...commands("COMMON_DURATION", "required", false, timePoints),
  ...commands("{,UPSTREAM_}FILTER_STATE", "required", true, filterState),
  ...commands("METADATA", "required", true, parts(choice(...metadataKinds))),
  ...commands("XFCC_VALUE", "required", true, certificateField),
]);

/** The commands that an entry of `formatters` adds, by the type of that entry. */
export const addedCommands: ReadonlyMap<string, readonly [string, Command][]> = new Map([
  [
    "envoy.extensions.formatter.req_without_query.v3.ReqWithoutQuery",
    commands("REQ_WITHOUT_QUERY", "optional", true, headerNames),
  ],
  ["envoy.extensions.formatter.file_content.v3.FileContent", commands("FILE_CONTENT", "required", false)],
  ["envoy.extensions.formatter.generic_secret.v3.GenericSecret", commands("SECRET", "required", true)],
]);

/** BodyFormatterCommandParser, which only the transform filter has. */
export const bodyCommands: ReadonlyMap<string, Command> = new Map(
  commands("{REQUEST,RESPONSE}_BODY", "optional", true),
);

import { ScalarType, type DescField } from "@bufbuild/protobuf";
import { createHash } from "node:crypto";
import { inlineBytes, inlineText } from "../../envoy/values/data-source.js";
import { certificate, fixedKeyPair, unsigned } from "../../lib/certificate.js";
import { child, isList, isObject, objectAt, stringAt, type Json, type JsonObject } from "../../lib/json.js";
import { memoisedWith } from "../../lib/memo.js";
import { standIn } from "../../lib/stand-in.js";
import { isSensitive } from "../../xds/fields.js";
import type { Schema } from "../../xds/schema.js";

/* What Envoy is sent in place of code, files and secrets. */

/** The field is left out, and its message is sound without it. */
export const leftOut = Symbol("left out");

/** Nothing harmless would load in its place, so what holds it is not sent either. */
export const withheld = Symbol("withheld");

/** Takes one value, item or entry of a field. It gives that back where it may be sent as it is. */
type Substitute = (value: Json, serial: () => number) => Json | typeof leftOut | typeof withheld;

const leaveOut: Substitute = () => leftOut;
const withhold: Substitute = () => withheld;
const inline = (text: string): JsonObject => ({ inline_string: text });

const keyPair = fixedKeyPair(standIn);
const selfIssued = certificate(`${standIn}.invalid`, keyPair.publicKey, unsigned);

const isOutside = (source: Json): boolean =>
  child(source, "filename") !== undefined || child(source, "environment_variable") !== undefined;

/** Envoy often refuses an empty source, which hides nothing, so that stays. */
const content =
  (text: string): Substitute =>
  (source) =>
    isOutside(source) || inlineBytes(source)?.length ? inline(text) : source;

const ifOutside =
  (substitute: Substitute): Substitute =>
  (source, serial) =>
    isOutside(source) ? substitute(source, serial) : source;

const chain = content(selfIssued);

/** Whatever can define a global without naming it. */
const definesAnything = /\b(_G|_ENV|require|module|package|load\w*|dofile|[gs]etfenv|debug)\b/;

/** Defines each entry point that the script may define, since Envoy refuses a matcher or a specifier that lacks its own. */
function luaLike(script: string | undefined): string {
  const entries = ["envoy_on_request", "envoy_on_response", "envoy_on_route", "envoy_match"].filter(
    (name) => script === undefined || script.includes(name) || definesAnything.test(script),
  );
  return [`-- ${standIn}`, ...entries.map((name) => `function ${name}() end`)].join("\n");
}

const lua: Substitute = (source, serial) =>
  typeof source === "string" ? luaLike(source) : content(luaLike(inlineText(source)))(source, serial);

/** Bytes that lack a program's magic number are no program, and any others like them draw the same answer. */
const program: Substitute = (source) => {
  const local = objectAt(source, "local");
  if (!local) return child(source, "remote") ? withheld : source;
  const bytes = inlineBytes(local);
  const mayRun = isOutside(local) || ["\0asm", "\x7fELF"].includes(bytes?.toString("latin1", 0, 4) ?? "");
  return mayRun ? withheld : { local: bytes?.length ? inline(standIn) : local };
};

/** For a name that Envoy does not open at load. Equal names stay equal, since that can be a fault. */
const unopened: Substitute = (path) =>
  `/${standIn}-${createHash("sha256").update(JSON.stringify(path)).digest("hex").slice(0, 16)}`;

const pipePath: Substitute = (path, serial) => (stringAt(path)?.startsWith("@") ? path : unopened(path, serial));

/** An ApiConfigSource, whose cluster is in every bootstrap that is sent. */
export const silentServer = { api_type: "DELTA_GRPC", grpc_services: [{ envoy_grpc: { cluster_name: standIn } }] };

const nowhere: Substitute = () => "/dev/null";

/** Equal values, such as two API keys, can be a fault, so no two stand-ins are equal. */
const anySecret: Substitute = (value, serial) => {
  const blank = (node: Json): Json =>
    isList(node)
      ? node.map(blank)
      : isObject(node)
        ? Object.fromEntries(Object.entries(node).map(([key, member]) => [key, blank(member)]))
        : typeof node === "string"
          ? `${standIn}-${serial()}`
          : node;
  return blank(value);
};

const htpasswd = content(`${standIn}:{SHA}${Buffer.alloc(20).toString("base64")}`);

/** A key set can hold symmetric keys. */
const keySet = content(JSON.stringify({ keys: [{ kty: "oct", alg: "HS256", k: "A".repeat(43) }] }));

const filler = ifOutside(() => inline("-"));

/** By the names of a message and its field, or by that of a field alone. */
export const substitutes: Readonly<Record<string, Substitute>> = {
  "Lua.inline_code": lua,
  "Lua.source_codes": lua,
  "Lua.default_source_code": lua,
  source_code: lua,
  package_paths: leaveOut,
  package_cpaths: leaveOut,
  "VmConfig.code": program,
  // The null runtime runs a plugin that is built in, and takes its name for code.
  "VmConfig.runtime": (runtime) => (runtime === "envoy.wasm.runtime.null" ? withheld : runtime),
  "DynamicModuleConfig.module": program,
  "DynamicModuleConfig.name": withhold,

  "FileAccessLog.path": nowhere,
  "TlsKeyLog.path": nowhere,
  event_log_path: nowhere,
  "Pipe.path": pipePath,
  watched_directory: leaveOut,
  network_namespace_filepath: leaveOut,
  body: filler,
  "Config.response": filler,
  text_format_source: filler,
  crl: ifOutside(leaveOut),
  "FilePerTapSink.path_prefix": unopened,
  "PathMapping.request_path_prefix": (prefix) => prefix,
  "PathMapping.file_path_prefix": unopened,
  "DirectoryBehavior.default_file": unopened,
  host_env_keys: leaveOut,
  // Envoy starts these at load, and the sandbox has no room for hundreds.
  "ThreadPool.thread_count": (count) => Math.min(Number(count), 4),
  // Envoy asks at load whether it has NET_ADMIN.
  use_original_src_ip: leaveOut,

  "TlsCertificate.certificate_chain": chain,
  "TlsCertificate.private_key": content(keyPair.pem),
  "TlsCertificate.password": leaveOut,
  "TlsCertificate.ocsp_staple": leaveOut,
  "TlsCertificate.signed_certificate_timestamp": leaveOut,
  "TlsCertificate.pkcs12": withhold,
  "TlsCertificate.private_key_provider": withhold,
  // The stand-in certificate has no OCSP response.
  ocsp_staple_policy: (policy) => (policy === "MUST_STAPLE" ? leftOut : policy),
  private_key: withhold,
  trusted_ca: chain,
  trust_bundle: chain,
  "TlsSessionTicketKeys.keys": content("0".repeat(80)),
  "BasicAuth.users": htpasswd,
  "BasicAuthPerRoute.users": htpasswd,
  local_jwks: keySet,
};

/** Any other text field with such a name is taken for a file, so that one of a later schema is not opened either. */
const namesFile = /(^|_)(c?paths?|file(name|path)?|dir(ectory)?|library|environment_variable)($|_)|^proto_descriptor$/;

/** The messages in which a path is that of a request, or of a value in one. */
const urlPaths = new Set(
  `AttributeExtractionRule Cookie CookieConfig HttpHealthCheck HttpService McpCluster McpServerInfo MethodParsingConfig
  ParameterBinding RedirectAction ReverseTunnel RouteAction RouteMatch TunnelingConfig UdpTunnelingConfig
  UriTemplateMatchConfig UriTemplateRewriteConfig`.split(/\s+/),
);

const isText = (field: DescField): boolean =>
  field.scalar === ScalarType.STRING || field.message?.typeName === "google.protobuf.StringValue";

export const substituteFor = memoisedWith((field: DescField, schema: Schema): Substitute | null => {
  const named = [`${field.parent.name}.${field.name}`, field.name].find((key) => Object.hasOwn(substitutes, key));
  if (named) return substitutes[named] ?? null;
  if (isSensitive(field, schema))
    return field.message?.typeName === "envoy.config.core.v3.DataSource" ? content(standIn) : anySecret;
  if (!isText(field)) return null;
  if (field.name.endsWith("_locator")) return (url) => (/^file:/i.test(stringAt(url) ?? "") ? withheld : url);
  return namesFile.test(field.name) && !urlPaths.has(field.parent.name) ? withhold : null;
});

/** Extensions that open files which no field names: through a format command, or to find a cloud's credentials. */
export const readsFiles = (typeName: string): boolean =>
  /\.(formatter\.file_content|aws_lambda|aws_request_signing|common\.aws|dynatrace)\.|Dynatrace/.test(typeName);

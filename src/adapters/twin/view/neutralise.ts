import { luaValidationIn } from "../../../kube/proxy-settings.js";
import { isObject, listAt, objectAt, stringAt, type JsonObject } from "../../../lib/json.js";
import { facadeUrl, wasmPath } from "../addresses.js";
import { standIn } from "../../../lib/stand-in.js";

/*
 * Envoy Gateway translates serially, and on the way it calls OIDC issuers, downloads Wasm and runs Lua. Letting those
 * fail would drop the filter, so each is made to succeed at once instead.
 */

/** Discovery is skipped only when both endpoints are given. */
function withoutDiscovery(spec: JsonObject): JsonObject {
  const oidc = objectAt(spec, "oidc");
  const provider = objectAt(oidc, "provider");
  if (!provider) return spec;
  const issuer = (stringAt(provider, "issuer") ?? "").replace(/\/$/, "");
  const endpoints = {
    authorizationEndpoint: stringAt(provider, "authorizationEndpoint") || `${issuer}/${standIn}/authorize`,
    tokenEndpoint: stringAt(provider, "tokenEndpoint") || `${issuer}/${standIn}/token`,
  };
  return { ...spec, oidc: { ...oidc, provider: { ...provider, ...endpoints } } };
}

export const emptyWasmCode: JsonObject = { type: "HTTP", http: { url: facadeUrl(wasmPath) } };

/** A module without `code` is a file on the proxy, since v1.10. */
function withoutDownloads(spec: JsonObject): JsonObject {
  const modules = listAt(spec, "wasm").filter(isObject);
  const wasm = modules.map((module) => (module.code ? { ...module, code: emptyWasmCode } : module));
  return wasm.length > 0 ? { ...spec, wasm } : spec;
}

/** Takes the spec of an EnvoyProxy. Scripts are then parsed, never run. */
export function withoutRunningLua(spec: JsonObject): JsonObject {
  const level = luaValidationIn(spec) === "Disabled" ? "Disabled" : "InsecureSyntax";
  return { ...spec, luaValidation: level, ...(objectAt(spec, "lua") && { lua: { validationType: level } }) };
}

export function neutralise(kind: string, spec: JsonObject): JsonObject {
  switch (kind) {
    case "SecurityPolicy":
      return withoutDiscovery(spec);
    case "EnvoyExtensionPolicy":
      return withoutDownloads(spec);
    case "EnvoyProxy":
      return withoutRunningLua(spec);
    default:
      return spec;
  }
}

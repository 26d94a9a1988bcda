import { objectAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import type { ProtectionKind } from "../../traffic/table/types.js";

const texts = (items: readonly JsonObject[], field: string): string[] =>
  items.flatMap((item) => stringAt(item, field) ?? []);

function ofJwt(config: JsonObject): string[] {
  const providers = objectsAt(config, "providers");
  const dropping = providers.filter(({ forward }) => forward !== true);
  return [
    ...providers.flatMap((provider) => texts(objectsAt(provider, "claim_to_headers"), "header_name")),
    ...texts(providers, "forward_payload_header"),
    ...dropping.flatMap((provider) => ["authorization", ...texts(objectsAt(provider, "from_headers"), "name")]),
  ];
}

function ofApiKey(config: JsonObject): string[] {
  const forwarding = objectAt(config, "forwarding") ?? {};
  const sources = forwarding.hide_credentials === true ? objectsAt(config, "key_sources") : [];
  return [
    ...texts([forwarding], "header"),
    ...sources.map((source) => stringAt(source, "header") ?? (source.query === undefined ? "cookie" : ":path")),
  ];
}

/** The request headers that an authentication filter sets or removes. An auth service may do that to any. */
export function headersWrittenBy(kind: ProtectionKind, config: JsonObject): readonly string[] | "any" {
  switch (kind) {
    case "ext-auth":
      return "any";
    case "jwt":
      return ofJwt(config);
    case "api-key":
      return ofApiKey(config);
    case "basic-auth":
      return texts([config], "forward_username_header");
    case "oidc":
      return ["authorization", "cookie"];
    default:
      return [];
  }
}

import { createHash } from "node:crypto";
import { parse } from "yaml";
import { isList, isObject, type Json } from "../../../lib/json.js";

/** `${name}`, and `${name:=default}` or its like, whose default may hold another. `$${name}` is left as `${name}`. */
const variable = /\$(\$?)\{([A-Za-z_]\w*)(?::?[=-]((?:[^{}]|\{[^{}]*\})*))?\}/g;

/** A value of the sort that the names suggest, the same for each use of the variable, from the ranges kept for documentation. */
export function standInFor(name: string, field: string, isWhole: boolean): string {
  const number = createHash("sha256").update(name).digest().readUInt16BE();
  const hint = `${name}_${isWhole ? field : ""}`;
  if (/PORT(_|$)/i.test(hint)) return String(20_000 + (number % 10_000));
  if (/CIDR|SUBNET/i.test(hint)) return `192.0.2.${number % 256}/32`;
  if (/(^|_)(IP|IPV4|ADDR|ADDRESS)(_|$)/i.test(hint)) return `192.0.2.${1 + (number % 254)}`;
  if (/REPLICAS|COUNT|WEIGHT/i.test(hint)) return "1";
  const label = name
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^-|-$/g, "");
  if (/(URL|ISSUER|ENDPOINT)$/i.test(hint) && isWhole) return `https://${label}.example`;
  return /DOMAIN|HOST/i.test(name) ? `${label}.example` : label;
}

export type Lookup = (name: string, fallback: string | undefined, field: string, isWhole: boolean) => string;

/** A variable for a port would keep the whole object from being read, so it is replaced even if no file says by what. */
export function withoutVariables(value: Json, lookUp: Lookup, field = ""): Json {
  if (field === "port") return substituted(value, lookUp, field);
  if (isList(value)) return value.map((item) => withoutVariables(item, lookUp, field));
  if (!isObject(value) || field === "jsonPatches") return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, withoutVariables(inner, lookUp, key)]));
}

/** Flux's `postBuild`. It works on the text of the YAML, so a value that is one variable may become a number. */
export function substituted(value: Json, lookUp: Lookup, field = ""): Json {
  if (isList(value)) return value.map((item) => substituted(item, lookUp, field));
  if (isObject(value))
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, substituted(inner, lookUp, key)]));
  if (typeof value !== "string") return value;
  const isWhole = value.match(variable)?.[0] === value;
  const expand = (text: string): string =>
    text.replace(variable, (written, escape: string, name: string, fallback: string | undefined) =>
      escape ? written.slice(1) : lookUp(name, fallback && expand(fallback), field, isWhole),
    );
  const text = expand(value);
  return isWhole && /^(-?\d+|true|false|"[^"\\]*")$/.test(text) ? (parse(text) as Json) : text;
}

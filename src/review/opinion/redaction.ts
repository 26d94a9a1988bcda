import { mark, matchesCredential } from "../../findings/redact.js";
import { isPrivateField, type Redactor } from "../../findings/redactor.js";
import { isList, isObject, type Json } from "../../lib/json.js";
import { standIn } from "../../lib/stand-in.js";
import { itemAt, type Address } from "../../xds/address.js";
import type { Sent } from "./question.js";

const word = /[\p{L}\p{N}_]+/gu;

/** A word this long that is part of a hidden one is taken for a piece of it, as when Envoy cuts a value short. */
const shortestPiece = 5;

const wordsOf = (text: string): string[] => text.toLowerCase().match(word) ?? [];

/**
 * Envoy's text less each word that comes from a value which the reader may not see: inline data, a header's value, or
 * another namespace's config. Envoy escapes and shortens what it quotes, so whole values could not be matched.
 */
export function redactedText(text: string, sent: readonly Sent[], redactor: Redactor): string {
  const [hidden, shown] = [new Set<string>(), new Set<string>()];
  for (const { type, name, node } of sent) {
    const visit = (value: Json, address: Address, isPrivate: boolean): void => {
      if (isList(value)) value.forEach((item, index) => visit(item, [...address, itemAt(value, index)], isPrivate));
      else if (isObject(value))
        for (const [key, member] of Object.entries(value)) {
          visit(key, [...address, key], isPrivate);
          if (key !== "@type")
            visit(member, [...address, key], isPrivate || isPrivateField(key) || matchesCredential(value, key));
        }
      else if (!String(value).startsWith(`-- ${standIn}`)) {
        const decoded = address.at(-1) === "inline_bytes" ? Buffer.from(String(value), "base64").toString() : "";
        const words = !isPrivate && redactor.maySee({ type, name, address }) ? shown : hidden;
        for (const each of wordsOf(`${value} ${decoded}`)) words.add(each);
      }
    };
    visit(node, [], false);
  }
  const longer = [...hidden].filter((each) => each.length >= shortestPiece);
  const isHidden = (each: string): boolean =>
    !shown.has(each) &&
    (hidden.has(each) ||
      (each.length >= shortestPiece && longer.some((other) => other.includes(each) || each.includes(other))));
  return text
    .replace(word, (each) => (isHidden(each.toLowerCase()) ? "\0" : each))
    .replace(/\0(?:[^\p{L}\p{N}]*\0)?/gu, mark);
}

import type { Json } from "../../lib/json.js";

/** JSON that config carries in a string. Undefined where it does not parse. */
export function parseJson(text: string): Json | undefined {
  try {
    return JSON.parse(text) as Json;
  } catch {
    return undefined;
  }
}

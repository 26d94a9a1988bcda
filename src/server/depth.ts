import { isList, type Json } from "../lib/json.js";

/** Recurses no deeper than `limit`, so it is safe on any input. */
export function nestsDeeperThan(value: Json | undefined, limit: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (limit === 0) return true;
  if (isList(value)) return value.some((item) => nestsDeeperThan(item, limit - 1));
  for (const key in value) if (nestsDeeperThan(value[key], limit - 1)) return true;
  return false;
}

import type { Json } from "../xds/json.js";

/** Recurses no deeper than `limit`, so it is safe on any input. */
export function nestsDeeperThan(value: Json | undefined, limit: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return limit === 0 || Object.values(value).some((member) => nestsDeeperThan(member, limit - 1));
}

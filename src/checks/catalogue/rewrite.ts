import type { Entries } from "./entry.js";

export const rewriteCodes = {} as const satisfies Entries;

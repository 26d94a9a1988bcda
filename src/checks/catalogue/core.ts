import type { Entries } from "./entry.js";

export const coreCodes = {} as const satisfies Entries;

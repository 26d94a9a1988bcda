import type { Entries } from "./entry.js";

export const guardrailCodes = {} as const satisfies Entries;

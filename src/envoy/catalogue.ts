import { envoyCodes } from "./codes.js";
import { upstreamCodes } from "./upstream/codes.js";

/** The codes that Envoy's rules report. */
export const envoyCatalogue = { ...envoyCodes, ...upstreamCodes } as const;

export type EnvoyCode = keyof typeof envoyCatalogue;

/** Whether Envoy fails on such a fault, rather than loading the config all the same. */
export const isRefusal = ({ code }: { readonly code: EnvoyCode }): boolean => envoyCatalogue[code].severity === "error";

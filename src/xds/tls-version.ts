import type { Json } from "../lib/json.js";

/** The field of TlsParameters. */
export const leastTlsVersion = "tls_minimum_protocol_version";

const versions: Readonly<Record<string, number>> = { TLSv1_0: 1.0, TLSv1_1: 1.1, TLSv1_3: 1.3 };

/** Of that field in normal form. Unset, it is 1.2 for clients and for servers (tls/v3/common.proto). */
export const tlsVersionOf = (value: Json | undefined): number => (typeof value === "string" && versions[value]) || 1.2;

/** Loopback ports as the twin sees them. Envoy Gateway fixes its own three; the rest are ours. */
export const ports = { xds: 18000, admin: 19000, metrics: 19001, facade: 18010, firstExtension: 18011 } as const;

export const wasmPath = "/empty.wasm";

export const facadeUrl = (path: string): string => `http://127.0.0.1:${ports.facade}${path}`;

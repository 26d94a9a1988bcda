import { selfSigned } from "../../e2e/stack/index.js";

/** Two key pairs, so that a certificate can be given the wrong key. */
export const makeMaterial = () => ({ own: selfSigned("localhost"), other: selfSigned("localhost") });

export type Material = ReturnType<typeof makeMaterial>;

export const files = { certificate: "/scratch/tls.crt", key: "/scratch/tls.key", missing: "/scratch/missing/file" };

/** The files that generated patches may name, as the proxy sees them. */
export const proxyFiles = ({ own }: Material) => ({ [files.certificate]: own.cert, [files.key]: own.key });

/** A request, or for TCP, TLS and UDP a connection, as a client makes it. */
export interface Request {
  readonly scheme: "http" | "https" | "tcp" | "tls" | "udp";
  /** The URL's host, which over TLS is also the server name. */
  readonly hostname: string;
  /** The Gateway's port, or the one that Envoy binds. */
  readonly port: number;
  /** With its query, as it is sent. */
  readonly path: string;
  readonly method: string;
  /** A `host` among them replaces the URL's. */
  readonly headers: readonly (readonly [name: string, value: string])[];
  /** The protocols that it offers in a TLS handshake. Without any, those of curl. */
  readonly alpn?: readonly string[];
  /** It is sent over QUIC. */
  readonly http3?: boolean;
}

/** True, false, or undefined where the request alone does not decide it. */
export type Maybe = boolean | undefined;

export function every<T>(items: readonly T[], holds: (item: T) => Maybe): Maybe {
  let result: Maybe = true;
  for (const item of items) {
    const one = holds(item);
    if (one === false) return false;
    if (one === undefined) result = undefined;
  }
  return result;
}

const defaultPorts: Readonly<Record<string, number>> = { http: 80, https: 443, tls: 443 };

export const defaultPortOf = (scheme: string): number | undefined => defaultPorts[scheme];

export const isHttp = ({ scheme }: Request): boolean => scheme === "http" || scheme === "https";

export const usesTls = ({ scheme }: Request): boolean => scheme === "https" || scheme === "tls";

export const authorityOf = ({ scheme, hostname, port }: Request): string =>
  port === defaultPortOf(scheme) ? hostname : `${hostname}:${port}`;

export const urlOf = (request: Request): string =>
  `${request.scheme}://${authorityOf(request)}${isHttp(request) ? request.path : ""}`;

/** The path without its query, and the query with its `?`. */
export function splitPath(target: string): [path: string, query: string] {
  const mark = target.indexOf("?");
  return mark < 0 ? [target, ""] : [target.slice(0, mark), target.slice(mark)];
}

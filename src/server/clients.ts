import { TLSSocket } from "node:tls";
import type { RequestHandler } from "express";
import type { Webhook } from "./answer.js";
import { HttpError } from "./errors.js";
import type { PathTokens } from "./path-tokens.js";

/**
 * Lets through only callers whose certificate the TLS layer verified, and, if any `names` are given, whose common name is
 * among them. It is checked by route, since the kubelet's probes and Prometheus share the port and present none.
 */
export const requireClientCertificate =
  (names: readonly string[]): RequestHandler =>
  ({ socket }, _response, next) => {
    if (!(socket instanceof TLSSocket && socket.authorized))
      throw new HttpError(401, "a client certificate signed by the configured CA is required");
    if (names.length > 0 && !names.includes(String(socket.getPeerCertificate().subject.CN)))
      throw new HttpError(403, "the client certificate's common name is not among those allowed");
    next();
  };

export const requirePathToken =
  (route: Webhook["name"], tokens: Pick<PathTokens, "accepts">): RequestHandler =>
  async ({ params: { token = "" } }, _response, next) => {
    if (!(await tokens.accepts(route, String(token))))
      throw new HttpError(401, "the path lacks the token of the webhook configuration: only the API server may call");
    next();
  };

import { objectAt, objectsAt, stringAt, type Json, type JsonObject } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import type { Snapshot } from "../xds/snapshot.js";

/** The TLS context of a chain, a cluster or a match. A QUIC chain has it elsewhere, and repeats its TCP twin's. */
function contextOf(holder: Json): JsonObject | undefined {
  const socket = objectAt(holder, "transport_socket", "typed_config");
  // The proxy protocol wraps the socket.
  return objectAt(socket, "common_tls_context") ?? (socket && contextOf(socket));
}

const authoritiesOf = (context: JsonObject | undefined): JsonObject[] =>
  [context, objectAt(context, "combined_validation_context")]
    .map((holder) => objectAt(holder, "validation_context_sds_secret_config"))
    .filter((reference) => reference !== undefined);

/** The name of a Secret, once for each time that Envoy Gateway makes it. */
function timesMade(base: Snapshot): string[] {
  const served = base
    .all("Listener")
    .flatMap((listener) => [...objectsAt(listener, "filter_chains"), listener.default_filter_chain ?? null])
    .map(contextOf)
    .flatMap((context) => [...objectsAt(context, "tls_certificate_sds_secret_configs"), ...authoritiesOf(context)]);
  const trusted = base
    .all("Cluster")
    .filter((cluster) => cluster.transport_socket_matches ?? cluster.transport_socket)
    .flatMap((cluster) => (cluster.transport_socket_matches ? objectsAt(cluster, "transport_socket_matches") : cluster))
    .flatMap((holder) => authoritiesOf(contextOf(holder)));
  return [...served, ...trusted].map((reference) => stringAt(reference, "name") ?? "");
}

/**
 * The base as patches find it. Envoy Gateway lists a certificate again for each listener that serves it, and a CA again
 * for each backend that trusts it (internal/xds/translator/translator.go). xDS shows only the last copy, and a patch
 * edits the first, so two copies stand for any number.
 */
export const withSecretCopies = memoised((base: Snapshot): Snapshot => {
  if (base.names("Secret").length === 0) return base;
  const seen = new Set<string>();
  let config = base;
  for (const name of timesMade(base)) {
    const secret = base.get("Secret", name);
    if (secret && seen.has(name) && config.count("Secret", name) === 1) config = config.add("Secret", secret);
    seen.add(name);
  }
  return config;
});

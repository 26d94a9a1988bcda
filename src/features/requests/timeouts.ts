import { objectAt, type JsonObject } from "../../lib/json.js";
import { mapObjects } from "../../lib/map-objects.js";
import { typeNameOf } from "../../xds/resource.js";
import { answerFor } from "./backends.js";
import type { Probe, Subject } from "./probe.js";
import { stubsCalledBy } from "./protections.js";

const timeout = "30s";

/** The config of a filter that calls a service, with time enough for that call. */
function withTimeout(config: JsonObject): JsonObject {
  const type = typeof config["@type"] === "string" ? typeNameOf(config["@type"]) : "";
  if (/\.ratelimit\.v3\.RateLimit$/.test(type)) return { ...config, timeout };
  if (!type.endsWith(".ExtAuthz")) return config;
  const [grpc, http] = [objectAt(config, "grpc_service"), objectAt(config, "http_service")];
  if (grpc) return { ...config, grpc_service: { ...grpc, timeout } };
  return http
    ? { ...config, http_service: { ...http, server_uri: { ...objectAt(http, "server_uri"), timeout } } }
    : config;
}

/**
 * The rate limit filter waits 20 ms by default, which a stub on a busy machine misses, and then lets the request by. So a
 * service's timeout counts only in a case that gives its stub a delay.
 */
export function withLongTimeouts(subject: Subject, probes: readonly Probe[]): Subject {
  function rewrite(node: JsonObject): JsonObject {
    const longer = withTimeout(node);
    if (longer === node) return node;
    const isDelayed = stubsCalledBy(node, subject).some((stub) =>
      probes.some(({ stubs }) => answerFor(stub, stubs)?.delayMs),
    );
    return isDelayed ? node : longer;
  }
  const config = subject.config
    .all("Listener")
    .reduce((all, listener) => all.add("Listener", mapObjects(listener, rewrite)), subject.config);
  return { ...subject, config };
}

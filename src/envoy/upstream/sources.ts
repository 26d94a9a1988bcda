import { listAt, stringAt, stringsAt, type JsonObject } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import { staticNames } from "../../xds/bootstrap.js";
import { all, atMostOne, has, messages, must, strings, unless, unmodelled, when, type Check } from "../compose.js";
import { once } from "../deferred.js";
import type { Rule, Rules } from "../rule.js";
import { changeableHeader } from "../rules/common.js";
import { proxyFile } from "../values/data-source.js";
import { commandsIn, format } from "../values/format.js";
import { inEnvoy } from "../versions.js";

/** The name of something that only the bootstrap can define. */
const staticResource =
  (type: "Cluster" | "Secret", fix: string): Check<string> =>
  (name, { bootstrap, report }) => {
    const what = `static ${type.toLowerCase()} ${quoted(name)}`;
    if (staticNames(bootstrap, type).includes(name)) return;
    if (bootstrap) report("PW255", [], `the proxy's bootstrap has no ${what}`, fix);
    else report("PW861", [], `Envoy refuses this unless its bootstrap has the ${what}`, fix);
  };

/** For the few users of a cluster that do not take one from CDS. */
export const staticCluster: Check<string> = staticResource("Cluster", "add the cluster to the EnvoyProxy's bootstrap");

const useAds = "use `ads: {}` to get it from Envoy Gateway";

const unusable = (holds: (source: JsonObject) => boolean, cause: string, fix: string): Rule =>
  must(holds, cause, fix, "PW255");

const isOfType =
  (...types: string[]) =>
  (source: JsonObject): boolean =>
    types.includes(stringAt(source, "api_type") ?? "");

const apiSource: Rule = all(
  unusable(isOfType("REST", "GRPC", "DELTA_GRPC"), "api_type is not REST, GRPC or DELTA_GRPC", "set one of these"),
  unusable((source) => source.transport_api_version !== "V2", "the V2 transport is gone", "use V3"),
  when(
    isOfType("REST"),
    unusable(
      (source) => stringsAt(source, "cluster_names").length === 1 && !source.grpc_services,
      "a REST source needs one of cluster_names and no grpc_services",
      "name one cluster",
    ),
    unusable((source) => "refresh_delay" in source, "a REST source has no refresh_delay", "set it"),
  ),
  when(
    isOfType("GRPC", "DELTA_GRPC"),
    unusable(
      (source) => listAt(source, "grpc_services").length === 1 && !source.cluster_names,
      "a gRPC source needs one of grpc_services and no cluster_names",
      "give one service",
    ),
    when("config_validators", unmodelled("config validators")),
  ),
);

const subscription: Rule = all(
  unusable(
    (source) => has(source, "ads|api_config_source|path_config_source|path"),
    "the source is not ads, api_config_source or path_config_source",
    useAds,
  ),
  strings("path", proxyFile),
  strings("path_config_source.path", proxyFile),
  messages("path_config_source", inEnvoy({ since: "1.40" }, atMostOne("poll_interval", "watched_directory"))),
  messages("api_config_source", apiSource),
);

const backingCluster = staticResource("Cluster", useAds);

const configSource: Rule = all(
  subscription,
  messages(
    "api_config_source",
    strings("cluster_names.*", backingCluster),
    strings("grpc_services.*.envoy_grpc.cluster_name", backingCluster),
  ),
);

/** Unlike other sources, that of a secret may use a cluster that came over CDS. */
const secretSource: Rule = all(
  messages("sds_config", subscription),
  unless("sds_config", strings("name", staticResource("Secret", "add `sds_config: {ads: {}}`"))),
);

/** A worker thread reads a call's metadata, and CEL's formatter needs the main thread (`ThreadLocalInjectableSingleton`). */
export const freeOfCel: Check<string> = must(
  (text) => commandsIn(text).every(({ name }) => name !== "CEL" && name !== "TYPED_CEL"),
  "CEL in a gRPC service's metadata crashes Envoy",
  "use another command, such as %REQ(…)%",
  "PW207",
);

const grpcService: Rule = all(
  when(
    "envoy_grpc",
    messages(
      "initial_metadata.*",
      once("a call is made", all(strings("key", changeableHeader), strings("value", format, freeOfCel))),
    ),
  ),
  messages("google_grpc", unmodelled("the Google gRPC client")),
);

export const sourceRules: Rules = {
  "envoy.config.core.v3.ConfigSource": configSource,
  "envoy.config.core.v3.GrpcService": grpcService,
  "envoy.extensions.transport_sockets.tls.v3.SdsSecretConfig": secretSource,
};

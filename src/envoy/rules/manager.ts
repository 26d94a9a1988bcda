import { numberAt, stringAt } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import { runtimeValue } from "../../xds/bootstrap.js";
import { typeNameOf } from "../../xds/resource.js";
import {
  all,
  anyCase,
  atLeastOne,
  atMostOne,
  distinct,
  fault,
  inPackage,
  messages,
  must,
  notBuilt,
  strings,
  unless,
  unmodelled,
  when,
} from "../compose.js";
import type { Rule, Rules } from "../rule.js";
import { parseIp } from "../values/address.js";
import { format } from "../values/format.js";
import { endsWithTerminal, httpChain } from "./filter-order.js";
import { httpInputs, matcher } from "./matcher.js";
import { inlineRouteTable } from "./route-table.js";

const name = "envoy.extensions.filters.network.http_connection_manager.v3";

const clientAddress = when(
  "original_ip_detection_extensions",
  atMostOne("original_ip_detection_extensions", "xff_num_trusted_hops"),
  when(
    (manager) => manager.use_remote_address === true,
    fault(
      "PW215",
      "Envoy does not take original_ip_detection_extensions together with use_remote_address",
      "set use_remote_address to false, or use a ClientTrafficPolicy's clientIPDetection",
    ),
  ),
);

const fieldFitsHeaders: Rule = (manager, { report, bootstrap }) => {
  const path = ["http2_protocol_options", "max_header_field_size_kb"];
  const fallback = Number(runtimeValue(bootstrap, "envoy.reloadable_features.max_request_headers_size_kb") ?? 60);
  const limit = numberAt(manager, "max_request_headers_kb") ?? fallback;
  if ((numberAt(manager, ...path) ?? 0) > limit)
    report(
      "PW217",
      path,
      `one field may not be larger than max_request_headers_kb, which is ${limit}`,
      "raise that too",
    );
};

const trustedRange = must(
  (address: string) => parseIp(address) !== undefined,
  "this is not an IP address, so Envoy leaves the range out and does not trust it",
  "give the address alone, and the length in prefix_len",
  "PW228",
);

const unsupported = (pattern: string, why: string): Rule =>
  when(pattern, fault("PW217", `Envoy refuses ${pattern} ${why}`, "remove it"));

const discoveredTypes = strings("http_filters.*.config_discovery.type_urls.*", (url, { build, report }) => {
  if (build.unlisted === "none" && !build.extensions.find("envoy.filters.http", typeNameOf(url)))
    report("PW203", [], `no HTTP filter has the type ${quoted(url)}`, "list the types of the filter's config");
});

const manager = all(
  endsWithTerminal("http_filters", httpChain),
  discoveredTypes,
  clientAddress,
  fieldFitsHeaders,
  when(
    ({ strip_any_host_port }) => strip_any_host_port === true,
    atMostOne("strip_any_host_port", "strip_matching_host_port"),
  ),
  atMostOne("access_log_options", "access_log_flush_interval"),
  atMostOne("access_log_options", "flush_access_log_on_new_request"),
  // Here a type may be empty, which the normal form leaves out.
  distinct("upgrade_configs.*", (upgrade) => anyCase(stringAt(upgrade, "upgrade_type") ?? "")),
  unsupported("common_http_protocol_options.max_response_headers_kb", "on a listener"),
  unsupported("typed_header_validation_config", "in a build without the header validator"),
  messages("route_config", inlineRouteTable),
  messages(
    "forward_client_cert_matcher",
    matcher({ inputs: httpInputs, actions: [`${name}.HttpConnectionManager.ForwardClientCertConfig`] }),
  ),
);

const inlineScopes = all(
  messages(
    "scoped_route_configurations.*",
    atLeastOne("route_configuration"),
    unsupported("route_configuration_name", "in an inline scope"),
    messages("route_configuration", inlineRouteTable),
  ),
);

export const managerRules: Rules = {
  ...inPackage(name, {
    HttpConnectionManager: manager,
    "HttpConnectionManager.Tracing": strings("operation|upstream_operation", format),
    "HttpConnectionManager.UpgradeConfig": endsWithTerminal("filters", httpChain),
    Rds: when(
      ({ route_config_name }) => typeof route_config_name !== "string" || !route_config_name.startsWith("xdstp:"),
      atLeastOne("config_source"),
    ),
    ScopedRouteConfigurationsList: inlineScopes,
    ScopedRoutes: all(
      messages("scoped_rds", notBuilt, unmodelled("SRDS, which Envoy Gateway does not serve,")),
      messages("rds_config_source", notBuilt),
    ),
    "ScopedRoutes.ScopeKeyBuilder.FragmentBuilder.HeaderValueExtractor": all(
      atLeastOne("index", "element"),
      unless(
        "element_separator",
        when(({ index = 0 }) => index !== 0, fault("PW216", "an index above 0 needs an element_separator", "set one")),
      ),
    ),
  }),
  "envoy.extensions.http.original_ip_detection.xff.v3.XffConfig": all(
    atMostOne("xff_num_trusted_hops", "xff_trusted_cidrs"),
    strings("xff_trusted_cidrs.cidrs.*.address_prefix", notBuilt, trustedRange),
  ),
};

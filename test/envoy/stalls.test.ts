import { expect, test } from "vitest";
import { verdictOn } from "../review/harness.js";
import { add, hcm, onListener, patch, policy, storeCluster } from "../support/policies.js";
import { codesOf } from "./judge.js";
import { any, cluster, extension, listener, manager, managerFilter, networkFilters, router, table } from "./world.js";

// Envoy accepts these and then waits, which the tables cannot show.

const ads = (initial_fetch_timeout) => ({ ads: {}, initial_fetch_timeout });

const discovered = (type: string, timeout, more = {}) => ({
  name: "a",
  config_discovery: { config_source: ads(timeout), type_urls: [any(`envoy.extensions.${type}`)["@type"]], ...more },
});

const buffer = "filters.http.buffer.v3.Buffer";
const rbac = "filters.network.rbac.v3.RBAC";

test.each([
  ["an HTTP filter", (timeout) => manager({ http_filters: [discovered(buffer, timeout), router] })],
  ["a network filter", (timeout) => networkFilters(discovered(rbac, timeout), managerFilter())],
  [
    "a listener filter",
    (timeout) =>
      listener({ listener_filters: [discovered("filters.listener.tls_inspector.v3.TlsInspector", timeout)] }),
  ],
  ["a cluster's filter", (timeout) => cluster({ filters: [discovered(rbac, timeout)] })],
  ["virtual hosts", (timeout) => table({ vhds: { config_source: ads(timeout) } })],
])("a long wait for %s over ADS is denied", (_, build) => {
  const stalls = (timeout) => codesOf([build(timeout)]).includes("PW258");
  expect(["0s", "30s", "15s", undefined].map(stalls)).toEqual([true, true, false, false]);
});

test("a filter that starts with its default config waits for nothing", () => {
  const default_config = any(`envoy.extensions.${buffer}`, { max_request_bytes: 1 });
  const filter = discovered(buffer, "0s", { default_config, apply_default_config_without_warming: true });
  expect(codesOf([manager({ http_filters: [filter, router] })])).toEqual(["PW832"]);
});

test.each([
  ["0s", false],
  ["1s", true],
])("a wait of %s for endpoints over LEDS", async (timeout, allowed) => {
  const leds_collection_name = "xdstp://a/envoy.config.endpoint.v3.LbEndpoint/a/*";
  const locality = {
    locality: { zone: "a" },
    leds_cluster_locality_config: { leds_config: ads(timeout), leds_collection_name },
  };
  const added = patch("ClusterLoadAssignment", storeCluster, add("/endpoints/-", locality));
  expect((await verdictOn(policy(added))).allowed).toBe(allowed);
});

test.each([
  ["3600s", "error PW256"],
  ["5s", "warning PW257"],
])("a second subscription to a secret with a timeout of %s is the %s", async (timeout, code) => {
  const common_tls_context = {
    tls_certificate_sds_secret_configs: [{ name: "shop/edge-tls", sds_config: ads(timeout) }],
  };
  const socket = extension("transport_sockets.tls.v3.DownstreamTlsContext", { common_tls_context });
  const { codes } = await verdictOn(policy(onListener(add("/default_filter_chain/transport_socket", socket))));
  expect(codes).toContain(code);
});

test.each([
  ["0s", false],
  ["5s", true],
])("a filter's second subscription to a credential with a timeout of %s", async (timeout, allowed) => {
  const credential = extension("http.injected_credentials.generic.v3.Generic", {
    credential: { name: "shop/edge-tls", sds_config: ads(timeout) },
  });
  const filter = extension("filters.http.credential_injector.v3.CredentialInjector", { credential });
  expect((await verdictOn(policy(onListener(add(`${hcm}/http_filters/0`, filter))))).allowed).toBe(allowed);
});

test("nothing waits for a formatter's secret", async () => {
  const secret_configs = { a: { name: "absent", sds_config: ads("0s") } };
  const formatters = [extension("formatter.generic_secret.v3.GenericSecret", { secret_configs })];
  const added = onListener(add(`${hcm}/access_log/0/typed_config/log_format/formatters`, formatters));
  expect((await verdictOn(policy(added))).codes).toEqual(["warning PW301"]);
});

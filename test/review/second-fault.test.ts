import { expect, test } from "vitest";
import { any, extension, inline } from "../envoy/world.js";
import { add, hcm, onCluster, onListener, onRoutes, policy, stored } from "../support/policies.js";
import { shop, storing, verdictOn } from "./harness.js";

const tls = (common_tls_context) =>
  onCluster(add("/transport_socket", extension("transport_sockets.tls.v3.UpstreamTlsContext", { common_tls_context })));
const parameters = (field: string) => (names) => tls({ tls_params: { [field]: names } });
const filter = (typed_config) => onListener(add(`${hcm}/http_filters/0`, { name: "added", typed_config }));
const http = (type: string, fields) => filter(any(`envoy.extensions.filters.http.${type}`, fields));
const rewrite = (path_template_rewrite: string) =>
  onRoutes(
    add("/virtual_hosts/0/routes/0", {
      name: "added",
      match: {
        path_match_policy: extension("path.match.uri_template.v3.UriTemplateMatchConfig", { path_template: "/{id}" }),
      },
      route: {
        cluster: "httproute/shop/store/rule/0",
        path_rewrite_policy: extension("path.rewrite.uri_template.v3.UriTemplateRewriteConfig", {
          path_template_rewrite,
        }),
      },
    }),
  );
const format = (value: string) => onRoutes(add("/request_headers_to_add", [{ header: { key: "a", value } }]));
const struct = (value) =>
  filter(
    any("xds.type.v3.TypedStruct", { type_url: "type.googleapis.com/envoy.extensions.filters.http.lua.v3.Lua", value }),
  );

/** The verdict on updating a stored policy from one operation to another. */
async function update(from, to) {
  const before = stored(from);
  return verdictOn({ before, after: { ...before, spec: policy(to).spec } }, storing(shop, before));
}

test.each([
  ["curve", parameters("ecdh_curves"), ["P-1"], ["P-1", "P-2"]],
  ["repeated curve", parameters("ecdh_curves"), ["P-1", "P-256"], ["P-1", "P-256", "P-256"]],
  ["cipher suite", parameters("cipher_suites"), ["NONE"], ["NONE", "OTHER"]],
  ["rewrite variable", rewrite, "/{a}", "/{a}/{b}"],
  ["format command", format, "%NONE%", "%NONE% %OTHER%"],
  [
    "setting that needs a CA",
    (validation_context) => tls({ validation_context }),
    { match_subject_alt_names: [{ exact: "a" }] },
    { match_subject_alt_names: [{ exact: "a" }], allow_expired_certificate: true },
  ],
  ["Lua error", (text) => http("lua.v3.Lua", { default_source_code: inline(text) }), "a = = 1", "a = = 1\nb = = 2"],
  ["list of users", (text) => http("basic_auth.v3.BasicAuth", { users: inline(text) }), "a", "a\nb"],
  ["TypedStruct field", struct, { clear_route_cache: [] }, { clear_route_cache: [], stat_prefix: [] }],
  [
    "list entry",
    (uncompressible_response_codes) =>
      http("compressor.v3.Compressor", {
        compressor_library: extension("compression.gzip.compressor.v3.Gzip"),
        response_direction_config: { uncompressible_response_codes },
      }),
    [1],
    [1, 2],
  ],
])("a stored fault hides no second %s", async (_what, patch, one, two) => {
  expect((await update(patch(one), [patch(one), onCluster(add("/connect_timeout", "3s"))])).allowed).toBe(true);
  expect((await update(patch(one), patch(two))).allowed).toBe(false);
});

test.each([
  ["cipher suites", parameters("cipher_suites"), ["NONE", "OTHER"], ["OTHER"]],
  ["format commands", format, "%NONE% %OTHER%", "%OTHER%"],
])("one of two faulty %s can be fixed alone", async (_what, patch, two, one) => {
  expect((await update(patch(two), patch(one))).allowed).toBe(true);
});

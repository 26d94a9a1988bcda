import { child, stringAt, stringsAt, type JsonObject } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import {
  all,
  atLeastOne,
  atMostOne,
  distinct,
  exactlyOne,
  fault,
  has,
  inPackage,
  messages,
  must,
  notBuilt,
  repeats,
  strings,
  unless,
  opaque,
  values,
  when,
  type Check,
} from "../compose.js";
import { once } from "../deferred.js";
import type { Rule, Rules } from "../rule.js";
import { content } from "../values/data-source.js";
import { backOffInOrder } from "../values/duration.js";
import { format } from "../values/format.js";
import { jwks } from "../values/jwks.js";
import { inEnvoy } from "../versions.js";
import { changeableHeader, currentTransport, nonEmptySource } from "./common.js";

export const absoluteUrl = must(
  (url: string) => /^[a-z]+:\/\/[!-~]+$/i.test(url),
  "Envoy needs an absolute URL here",
  "write https://host/path",
);

function htpasswdProblem(text: string): string | undefined {
  if (/^[^#\n].*\r$/m.test(text)) return "has Windows line ends";
  const lines = text.split("\n").filter((line) => line !== "" && !line.startsWith("#"));
  const users = lines.map((line) => /^([^:]+):\{SHA\}(.*)$/s.exec(line));
  if (users.some((user) => user?.[2]?.length !== 28)) return "has a line that is not user:{SHA}hash";
  return repeats(users, (user) => user?.[1] ?? "").length > 0 ? "lists a user twice" : undefined;
}

const htpasswd: Check<string> = (text, { report }) => {
  const problem = htpasswdProblem(text);
  if (problem) report("PW217", [], `the list of users ${problem}`, "make it with htpasswd -s");
};

const basicAuth = all(atLeastOne("users"), messages("users", nonEmptySource, content(htpasswd)));

const apiKeys = distinct("credentials.*.key");

const definedIn =
  (config: JsonObject, field: string): Check<string> =>
  (name, { report }) => {
    if (!child(config[field], name))
      report("PW225", [], `${quoted(name)} is not in ${field}`, "define it, or correct the name");
  };

const jwt: Rule = (config, context) => {
  const provider = definedIn(config, "providers");
  const requirement: Rule = all(
    strings("provider_name", provider),
    messages("provider_and_audiences", atLeastOne("provider_name"), strings("provider_name", provider)),
    messages("requires_any|requires_all.requirements.*", (inner, at) => requirement(inner, at)),
  );
  all(
    messages(
      "rules.*",
      messages("requires", requirement),
      strings("requirement_name", definedIn(config, "requirement_map")),
    ),
    messages("requirement_map.*", requirement),
    messages("filter_state_rules.requires.*", requirement),
  )(config, context);
};

const idTokenHeader: Rule = (config, context) => {
  const header = stringAt(config, "forward_id_token", "header")?.toLowerCase();
  const uses = ["forward_bearer_token", "preserve_authorization_header"];
  atMostOne(...uses, ...(header === "authorization" ? ["forward_id_token"] : []))(config, context);
  strings("forward_id_token.header", changeableHeader)(config, context);
  const other = must(
    (name: string) => name.toLowerCase() !== header,
    "it matches on the header of the ID token",
    "use another",
    "PW215",
  );
  strings("pass_through_matcher.*.name", other)(config, context);
};

const oauth2 = all(
  idTokenHeader,
  strings("authorization_endpoint", absoluteUrl),
  // FilterConfig in source/extensions/filters/http/oauth2/filter.cc has parsed these at load since 1.40.
  strings(
    "redirect_uri|original_request_uri",
    inEnvoy({ before: "1.40" }, once("a user signs in", format)),
    inEnvoy({ since: "1.40" }, format),
  ),
  when("end_session_endpoint", strings("post_logout_redirect_uri.uri", format)),
  when((config) => config.auth_type !== "TLS_CLIENT_AUTH", atLeastOne("credentials.token_secret")),
  when(
    (config) => has(config, "end_session_endpoint") && !stringsAt(config, "auth_scopes").includes("openid"),
    fault("PW216", "end_session_endpoint needs the scope openid", "add it to auth_scopes"),
  ),
);

const fromRoot = must((path: string) => path.startsWith("/"), "the path must start with /", "add the slash");

/** Filters that authenticate or authorise, RBAC aside. */
export const authRules: Rules = inPackage("envoy.extensions.filters.http", {
  "api_key_auth.v3.ApiKeyAuth": apiKeys,
  "api_key_auth.v3.ApiKeyAuthPerRoute": apiKeys,
  "api_key_auth.v3.KeySource": atLeastOne("header", "query", "cookie"),
  "basic_auth.v3.BasicAuth": basicAuth,
  "basic_auth.v3.BasicAuthPerRoute": basicAuth,
  "ext_authz.v3.ExtAuthz": all(
    atMostOne("allowed_headers", "http_service.authorization_request.allowed_headers"),
    unless("http_service", currentTransport),
    unless("http_service|grpc_service", values("allowed_headers", notBuilt)),
  ),
  "ext_authz.v3.CheckSettings": atMostOne("disable_request_body_buffering", "with_request_body"),
  "ext_authz.v3.HttpService": all(
    atMostOne("path_prefix", "path_override"),
    strings("path_prefix|path_override", fromRoot),
  ),
  "ext_authz.v3.AuthorizationRequest": messages(
    "headers_to_add.*",
    strings("key", changeableHeader),
    strings("value", format),
  ),
  "jwt_authn.v3.JwtAuthentication": jwt,
  "jwt_authn.v3.JwtProvider": messages("local_jwks", content(jwks)),
  // Since 1.40 a check at load stands in for the constraint on claim_name (api/envoy/extensions/filters/http/jwt_authn/v3/config.proto).
  "jwt_authn.v3.JwtClaimToHeader": inEnvoy({ since: "1.40" }, exactlyOne("claim_name", "claim_path")),
  "jwt_authn.v3.RequirementRule": values("match.filter_state|dynamic_metadata|cookies", notBuilt),
  "jwt_authn.v3.RemoteJwks": all(
    strings("http_uri.uri", absoluteUrl),
    messages("retry_policy.retry_back_off", backOffInOrder(), notBuilt),
  ),
  "oauth2.v3.OAuth2Config": oauth2,
  "aws_lambda.v3.Config": opaque("AWS settings"),
  "aws_lambda.v3.PerRouteConfig": atLeastOne("invoke_config"),
  "aws_request_signing.v3.AwsRequestSigning": opaque("AWS settings"),
});

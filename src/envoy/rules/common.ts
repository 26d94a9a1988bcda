import { child, numberAt, objectAt, objectsAt, stringAt } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import type { StockBuild } from "../../release/build.js";
import {
  all,
  atMostOne,
  distinct,
  fault,
  inPackage,
  messages,
  must,
  repeats,
  strings,
  unless,
  unmodelled,
} from "../compose.js";
import { lookUp } from "../lookup.js";
import type { Rule, Rules } from "../rule.js";
import { ipAddress, pipe } from "../values/address.js";
import { content, dataSource } from "../values/data-source.js";
import { backOffInOrder } from "../values/duration.js";
import { format, formats, jsonFormats, modernised, withFormatters } from "../values/format.js";
import { luaScript } from "../values/lua.js";
import { matchTemplate, rewriteTemplate } from "../values/path-template.js";
import { regex, regexWithin } from "../values/regex.js";
import { inEnvoy } from "../versions.js";

export const changeableHeader = must(
  (name: string) => !/^(:|host$)/i.test(name),
  "Envoy does not let this setting change Host or a pseudo-header",
  "use the route's host_rewrite_literal or a path rewrite",
  "PW208",
);

export const headersToRemove = strings("request_headers_to_remove|response_headers_to_remove.*", changeableHeader);

const headerToAdd = all(
  atMostOne("append", "append_action"),
  strings("header.key", changeableHeader),
  strings("header.value", (value, context) => format(modernised(value), context)),
);

export const currentTransport: Rule = strings(
  "transport_api_version",
  must((version) => version !== "V2", "the V2 transport is gone", "use V3, or leave it out", "PW224"),
);

/** A DataSource that Envoy reads and that may not be empty. */
export const nonEmptySource: Rule = must(
  (source) => Object.entries(source).some(([key, value]) => key !== "watched_directory" && value !== ""),
  "the data source is empty",
  "give it content",
  "PW216",
);

/** With `google_re2` set, Envoy applies its max_program_size, if any, in place of the runtime's limit. */
const regexMatcher: Rule = (matcher, context) => {
  const limit = numberAt(matcher, "google_re2", "max_program_size");
  strings("regex", limit === undefined ? regex : regexWithin(limit))(matcher, context);
};

const stringMatcher: Rule = must(
  ({ ignore_case, safe_regex }) => !(ignore_case && safe_regex),
  "Envoy does not take ignore_case with safe_regex",
  "remove ignore_case, and start the expression with (?i)",
  "PW215",
);

const namedSettings = new Map([
  [1, "hpack_table_size"],
  [3, "max_concurrent_streams"],
  [4, "initial_stream_window_size"],
]);

/** validateCustomSettingsParameters in source/common/http/utility.cc. */
const http2Settings: Rule = (options, { report }) => {
  const settings = objectsAt(options, "custom_settings_parameters").map((setting, index) => ({
    id: numberAt(setting, "identifier") ?? 0,
    value: numberAt(setting, "value") ?? 0,
    path: ["custom_settings_parameters", index],
  }));
  for (const { id, value, path } of settings) {
    const named = namedSettings.get(id);
    if (id === 2 && value === 1) report("PW217", path, "Envoy does not support server push", "remove the setting");
    if (id === 8) report("PW217", path, "setting 8 may not be given by number", "use allow_connect");
    if (named && named in options) report("PW215", path, `setting ${id} is also given as ${named}`, "keep one of them");
  }
  const same = new Set(repeats(settings, ({ id, value }) => `${id} ${value}`));
  for (const { id, path } of repeats(settings, ({ id }) => String(id)).filter((setting) => !same.has(setting)))
    report("PW218", path, `setting ${id} is given two values`, "keep one of them");
};

const dynamicModule: Rule = (config, context) => {
  const cause = "Envoy refuses this unless it can load the dynamic module, and the module takes its config";
  const missing = fault("PW216", "the dynamic module has neither name nor module", "set one of them");
  const check = stringAt(config, "name") || config.module ? fault("PW831", cause, "check the proxy's image") : missing;
  check(config, context);
  const inline = fault("PW217", "a dynamic module cannot be inline or in a variable", "give its filename");
  inEnvoy({ since: "1.39" }, messages("module.local", unless("filename", inline)))(config, context);
};

/** WasmConfig in source/extensions/common/wasm/plugin.cc. */
const wasmVariables: Rule = (variables, context) => {
  const isUnset = (name: string): boolean => child(variables.key_values, name) === undefined;
  all(
    distinct("host_env_keys.*"),
    strings("host_env_keys.*", must(isUnset, "the variable is in key_values too", "keep one of them", "PW218")),
  )(variables, context);
};

/** Every official image has V8, though not every build that the lists were read from. A remote module fails only later. */
const wasmRuntime: Rule = (vm, { build, report }) => {
  const runtime = stringAt(vm, "runtime") ?? "";
  const usual = "envoy.wasm.runtime.v8";
  if (!objectAt(vm, "code", "local") || ["", usual].includes(runtime)) return;
  const mayHaveIt = build.unlisted === "any" && runtime.startsWith("envoy.wasm.runtime.");
  if (!mayHaveIt && !build.extensions.hasName("envoy.wasm.runtime", runtime))
    report("PW203", ["runtime"], `this build of Envoy has no Wasm runtime named ${quoted(runtime)}`, `write ${usual}`);
};

/** The config of a Wasm or dynamic module extension, whose module is named in a message that may be left out. */
export const moduleRules = ({ extensions }: StockBuild): Rules =>
  Object.fromEntries(
    extensions.all.flatMap(({ name, types }): [string, Rule][] => {
      const field = /dynamic_module/.test(name) ? "dynamic_module_config" : /\.wasm$/.test(name) && "config";
      return field ? types.map((type) => [type, unless(field, unmodelled("an extension without its module"))]) : [];
    }),
  );

/** Messages that occur all over the API. */
export const commonRules: Rules = {
  ...inPackage("envoy.config.core.v3", {
    BackoffStrategy: backOffInOrder(),
    CidrRange: strings("address_prefix", ipAddress),
    DataSource: dataSource,
    HeaderValueOption: headerToAdd,
    Http2ProtocolOptions: http2Settings,
    HttpService: formats("request_headers_to_add.*.header.value"),
    Pipe: pipe,
    SubstitutionFormatString: all(
      formats("text_format"),
      jsonFormats("json_format"),
      withFormatters((check) => messages("text_format_source", content(check))),
    ),
  }),
  "xds.core.v3.CidrRange": strings("address_prefix", ipAddress),
  "envoy.type.matcher.v3.StringMatcher": stringMatcher,
  "xds.type.matcher.v3.StringMatcher": stringMatcher,
  "envoy.type.matcher.v3.RegexMatcher": regexMatcher,
  "xds.type.matcher.v3.RegexMatcher": regexMatcher,
  "envoy.config.ratelimit.v3.RateLimitServiceConfig": currentTransport,
  "envoy.extensions.filters.network.ext_authz.v3.ExtAuthz": currentTransport,
  "envoy.config.accesslog.v3.AccessLog": (log, context) => void lookUp("envoy.access_loggers", log, context),
  "envoy.type.tracing.v3.CustomTag": strings("value", format),
  ...inPackage("envoy.extensions", {
    "dynamic_modules.v3.DynamicModuleConfig": dynamicModule,
    "path.match.uri_template.v3.UriTemplateMatchConfig": strings("path_template", matchTemplate),
    "path.rewrite.uri_template.v3.UriTemplateRewriteConfig": strings("path_template_rewrite", rewriteTemplate),
    "string_matcher.lua.v3.Lua": messages(
      "source_code",
      nonEmptySource,
      content(luaScript),
      unmodelled("a Lua matcher"),
    ),
    "wasm.v3.EnvironmentVariables": wasmVariables,
    "wasm.v3.VmConfig": wasmRuntime,
    "wasm.v3.PluginConfig": fault(
      "PW831",
      "Envoy refuses this unless it can load the Wasm module, and the module takes its config",
      "try the patch on a test proxy first",
    ),
  }),
};

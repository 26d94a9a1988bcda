import { defineCodes } from "../../lib/code.js";
import { nameOfField, type Difference } from "../difference.js";
import { askOperator, violationsAmong, type Rule, type Violation } from "../rule.js";

const codes = defineCodes({
  PW602: {
    severity: "error",
    category: "guardrail",
    rule: "code",
    title: "runs code in the proxy",
    detail: "Lua, Wasm, Go, dynamic modules, or config loaded from elsewhere.",
  },
});

/** By the package, so that a filter, its per-route config, a matcher and a logger of one runtime are all caught. */
const runsCode =
  /(^|\.)(lua|wasm|wasm_filter|golang|dynamic_modules?|kill_request|dynamic_ot|DynamicOtConfig)(\.|\/|$)/;

/** Config that comes from anywhere but Envoy Gateway can hold anything. */
const loadsConfig = new Set([
  "ConfigSource.api_config_source",
  "HttpFilter.config_discovery",
  "Filter.config_discovery",
  "ListenerFilter.config_discovery",
]);

const violation = (cause: string): Violation => ({ code: codes.PW602, cause, fix: askOperator });

export function codeViolation({ after, kind, trail, holders, extensions }: Difference): Violation | undefined {
  if (after === undefined || kind === "reordered") return undefined;
  const type = [...extensions, ...holders.map(({ message }) => message.typeName)].find((name) => runsCode.test(name));
  // Envoy can be set to find a filter by its name alone.
  const named = trail.at(-1)?.name === "name" && typeof after === "string" && after.startsWith("envoy.") ? after : "";
  const runtime = runsCode.exec(type ?? named)?.[2];
  if (runtime) return violation(`it configures an extension that runs code in the proxy (${runtime})`);
  if (kind === "opaque") return violation(`it puts config of an unknown type in ${nameOfField(trail.at(-1))}`);
  const source = trail.map(nameOfField).find((name) => loadsConfig.has(name));
  return source ? violation(`${source} makes the proxy load config that nobody has reviewed`) : undefined;
}

export const codeRule: Rule = {
  codes,
  enabledBy: "baseline",
  judgesValueAlone: true,
  edit: ({ differences }) => violationsAmong(differences, codeViolation),
};

import { inlineText } from "../../envoy/values/data-source.js";
import { lacksHandlers } from "../../envoy/values/lua.js";
import type { Remark } from "../../findings/fact.js";
import { stringAt, valueAt, type Json, type JsonObject } from "../../lib/json.js";
import { fractionOf } from "../../traffic/table/protections.js";
import { codes, type View } from "./write.js";

/* What is dead in itself, on a listener or on a route. */

/** `source` is a DataSource, or the text of a script. */
export function whyScriptIsDead(source: Json | undefined, { budget }: View): Remark | undefined {
  const text = stringAt(source) ?? inlineText(source);
  if (!text) return undefined;
  budget.spend(text.length >> 2);
  if (!lacksHandlers(text)) return undefined;
  return {
    code: codes.PW313,
    cause: "the Lua script defines neither envoy_on_request nor envoy_on_response as a global, so Envoy never calls it",
    fix: "name its function envoy_on_request or envoy_on_response, without local",
  };
}

/** Both fractions are 0% when unset (local_ratelimit.cc). An explicit 0% of `filter_enforced` is a dry run. */
export function whyLimitIsDead(limit: JsonObject, { bootstrap }: View): Remark | undefined {
  const dead = (cause: string, ...fields: string[]): Remark => ({
    code: codes.PW311,
    cause: `${cause}, so the rate limit never refuses a request`,
    fix: `set ${fields.join(" and ")} to {default_value: {numerator: 100}}`,
  });
  const unset = ["filter_enabled", "filter_enforced"].filter((field) => !limit[field]);
  const onlyReports = limit.request_headers_to_add_when_not_enforced ?? limit.enable_x_ratelimit_headers;
  if (!limit.filter_enabled || (unset.length > 0 && !onlyReports))
    return dead(`Envoy takes an unset ${unset.join(" or ")} for 0%`, ...unset);
  const key = stringAt(limit, "filter_enabled", "runtime_key");
  const isSetAtRuntime = key && JSON.stringify(bootstrap?.layered_runtime ?? {}).includes(key.split(".").at(-1) ?? "");
  return fractionOf(valueAt(limit, "filter_enabled", "default_value")) > 0 || isSetAtRuntime
    ? undefined
    : dead("filter_enabled is 0%", "filter_enabled");
}

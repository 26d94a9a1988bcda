import type { DescField } from "@bufbuild/protobuf";
import { numberAt, type JsonObject } from "../lib/json.js";
import stock from "../release/data/envoy-1.39.3.json" with { type: "json" };
import { fault, values, type Check } from "./compose.js";
import type { Rule } from "./rule.js";

// Envoy Gateway's schema is a little ahead of the Envoy that it deploys.
const absent = new Set(stock.absentMembers);
const [major, minor] = stock.envoy.split(".");
const lacks = `Envoy ${major}.${minor} lacks`;
const fix = "remove it, unless the proxy is newer";

/** Envoy passes over an unknown field from xDS, except in the few messages that it checks as strictly as its bootstrap. */
const strictlyRead = new Set(["envoy.config.trace.v3.OpenTelemetryConfig"]);

const isNewer = (bootstrap: JsonObject | undefined): boolean =>
  (numberAt(bootstrap, "node", "user_agent_build_version", "version", "minor_number") ?? 0) > Number(minor);

function absenceIn({ parent, name, enum: type }: DescField): Check<unknown> | undefined {
  const subject = `${parent.name}.${name}`;
  if (absent.has(`${parent.typeName}.${name}`))
    return strictlyRead.has(parent.typeName)
      ? fault("PW832", `${lacks} ${subject}, and refuses a message that has it`, fix)
      : fault("PW229", `${lacks} ${subject}, and ignores it`, fix);
  const unknown = type?.values.filter((value) => absent.has(`${type.typeName}.${value.name}`)) ?? [];
  if (unknown.length === 0) return undefined;
  return (given, { report }) => {
    for (const value of unknown.filter((candidate) => [given].flat().includes(candidate.name)))
      report("PW832", [], `${lacks} the value ${value.name} of ${subject}, and may refuse it`, fix);
  };
}

/** The rule, if one is needed, for a field or its enum values that the proxy's Envoy does not know. */
export function absence(field: DescField): Rule[] {
  const check = absenceIn(field);
  if (!check) return [];
  const rule = values(field.name, check);
  return [(node, context) => (isNewer(context.bootstrap) ? undefined : rule(node, context))];
}

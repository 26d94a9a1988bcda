import type { DescMessage } from "@bufbuild/protobuf";
import { child, type JsonObject } from "../lib/json.js";
import { memoisedWith } from "../lib/memo.js";
import { isNewerThanKnown, type StockBuild } from "../release/build.js";
import type { RuleContext } from "./rule.js";

// Envoy Gateway's schema may be ahead of the Envoy that it deploys, and an EnvoyProxy may name an older one.

/** Envoy passes over an unknown field from xDS, except in the few messages that it checks as strictly as its bootstrap. */
const strictlyRead = new Set(["envoy.config.trace.v3.OpenTelemetryConfig"]);

const absentIn = memoisedWith(({ typeName, fields }: DescMessage, { absentMembers }: StockBuild) => ({
  fields: fields.map(({ name }) => name).filter((name) => absentMembers.has(`${typeName}.${name}`)),
  values: fields.flatMap(({ name: field, enum: type }) =>
    (type?.values ?? []).flatMap(({ name }) => (absentMembers.has(`${type?.typeName}.${name}`) ? { field, name } : [])),
  ),
}));

/** A message as the proxy's Envoy reads it, without the fields that it does not know. Those are reported. */
export function withoutAbsent(
  node: JsonObject,
  message: DescMessage,
  { build, bootstrap, report }: RuleContext,
): JsonObject {
  const { fields, values } = absentIn(message, build.stock);
  if (fields.length + values.length === 0 || isNewerThanKnown(build)) return node;
  const lacks = `Envoy ${build.version} lacks`;
  const fix = "remove it, unless the proxy is newer";
  for (const { field, name } of values)
    if ([child(node, field)].flat().includes(name))
      report("PW832", [field], `${lacks} the value ${name} of ${message.name}.${field}, and may refuse it`, fix);
  const isReported = bootstrap !== undefined && build.extensions === build.stock.extensions;
  const given = fields.filter((name) => name in node);
  for (const name of given) {
    const subject = `${lacks} ${message.name}.${name}`;
    if (strictlyRead.has(message.typeName))
      report(isReported ? "PW217" : "PW832", [name], `${subject}, and refuses a message that has it`, fix);
    else report("PW229", [name], `${subject}, and ignores it`, fix);
  }
  return given.length === 0 ? node : Object.fromEntries(Object.entries(node).filter(([name]) => !given.includes(name)));
}

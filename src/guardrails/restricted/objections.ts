import { askOperator, type Objection } from "../breach.js";
import { nameOfField, type Difference } from "../difference.js";

/** `undefined` leaves the question to the next rule. */
export type Ruling = Objection | "allowed" | undefined;

export const weakening = (cause: string): Objection => ({
  rule: "weakening",
  cause,
  fix: "make the change in the route or policy that sets the protection",
});

export const claim = (cause: string): Objection => ({
  rule: "claims",
  cause,
  fix: "name hosts and backends in your Gateway and routes, where they are checked",
});

export const addition = (what: string): Objection => ({
  rule: "additions",
  cause: `it ${what}`,
  fix: "declare it with a Gateway, a route, a Service or a Backend",
});

const containers = /^(virtual_hosts|routes|route|typed_extension_protocol_options|cluster_type|typed_config)$/;

export function notOpen({ trail, extensions }: Difference): Objection {
  const field = nameOfField(trail.find(({ name }) => !containers.test(name)) ?? trail.at(-1));
  const last = nameOfField(trail.at(-1));
  const what = last === field ? field : `${last} in ${field}`;
  const inside = extensions.length > 0 ? " of this extension" : "";
  return { rule: "settings", cause: `${what}${inside} is not among the settings open to tenants`, fix: askOperator };
}

import { defineCodes } from "../../lib/code.js";
import { nameOfField, type Difference } from "../difference.js";
import { askOperator, type Violation } from "../rule.js";

export const restrictedCodes = defineCodes({
  PW611: {
    severity: "error",
    category: "guardrail",
    rule: "additions",
    title: "adds a resource or an upstream",
    detail: "A new resource, virtual host or endpoint address.",
  },
  PW612: {
    severity: "error",
    category: "guardrail",
    rule: "claims",
    title: "claims what is another's",
    detail: "A host name, backend, filter or name that is not its own.",
  },
  PW613: {
    severity: "error",
    category: "guardrail",
    rule: "weakening",
    title: "weakens a protection",
    detail:
      "Authentication, authorisation, a rate limit, TLS or a filter that is not the namespace's own does less on its routes.",
  },
  PW614: {
    severity: "error",
    category: "guardrail",
    rule: "settings",
    title: "setting is not open to tenants",
    detail: "It reaches past the route or cluster that holds it, as a socket, a server or most extensions do.",
  },
});

/** `undefined` leaves the question to the next rule. */
export type Decision = Violation | "allowed" | undefined;

export const weakening = (cause: string): Violation => ({
  code: restrictedCodes.PW613,
  cause,
  fix: "make the change in the BackendTLSPolicy or Backend that sets it",
});

export const claim = (cause: string): Violation => ({
  code: restrictedCodes.PW612,
  cause,
  fix: "name hosts and backends in your Gateway and routes, where they are checked",
});

export const addition = (what: string): Violation => ({
  code: restrictedCodes.PW611,
  cause: `it ${what}`,
  fix: "declare it with a Gateway, a route, a Service or a Backend",
});

const containers = /^(virtual_hosts|routes|route|typed_extension_protocol_options|cluster_type|typed_config)$/;

export function notOpen({ trail, extensions }: Difference): Violation {
  const field = nameOfField(trail.find(({ name }) => !containers.test(name)) ?? trail.at(-1));
  const last = nameOfField(trail.at(-1));
  const what = last === field ? field : `${last} in ${field}`;
  const inside = extensions.length > 0 ? " of this extension" : "";
  return {
    code: restrictedCodes.PW614,
    cause: `${what}${inside} is not among the settings open to tenants`,
    fix: askOperator,
  };
}

import type { Environment } from "../../patch/environment.js";
import type { Simulation } from "../../patch/simulation.js";
import { unchecked } from "../common.js";
import { requireCodes } from "../require/codes.js";
import { policyViolations } from "../require/policies.js";
import { requirementsOf } from "../require/requirement.js";
import { settingViolations } from "../require/settings.js";
import type { Rule, Violation } from "../rule.js";
import type { Spec } from "../spec.js";
import type { Proxy } from "../../xds/proxy.js";

const isLeftToSupply = ({ code }: Violation, { require, action }: Spec): boolean =>
  code === requireCodes.PW632 && require?.supply === true && action !== "Audit";

export const requireViolations = (
  spec: Spec,
  simulation: Simulation,
  proxies: readonly Proxy[],
  environment: Environment,
): Violation[] =>
  [
    ...requirementsOf(spec, environment.schema).flatMap((requirement) =>
      settingViolations(requirement, simulation, proxies, environment),
    ),
    ...policyViolations(spec.require?.policies ?? [], simulation, environment.objects),
  ].map((violation) => ({
    ...violation,
    ...(isLeftToSupply(violation, spec) && { fix: "let patchwarden's audit supply it, which drains a listener once" }),
    deniesDelete: true,
    commitMayFix: true,
  }));

export const requireRule: Rule = {
  codes: requireCodes,
  enabledBy: ({ require }) => require !== undefined,
  gateway: (impact, spec, context) =>
    impact.kind === "simulated"
      ? requireViolations(spec, impact.simulation, impact.live.proxies, context)
      : unchecked("require", impact, spec),
};

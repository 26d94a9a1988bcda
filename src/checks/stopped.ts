import { wholeConfig } from "../findings/premises.js";
import { harmToOthers, seesWholeGateway, withoutOthersNames } from "../findings/tenants.js";
import { subjectOf } from "../kube/object.js";
import { defineCodes } from "../lib/code.js";
import { clip } from "../lib/text.js";
import { namespacesServed } from "../traffic/namespaces.js";
import type { Check, Report } from "./check.js";
import type { Context } from "./context.js";
import type { Impact } from "./impact.js";

export const stoppedCodes = defineCodes({
  PW120: {
    failsWholeResult: true,
    severity: "error",
    category: "gateway",
    title: "Envoy Gateway would stop publishing",
    detail:
      "After the change it does not accept the Gateway, fails to translate it, or panics. The proxies keep their last config, and no later change reaches them. It is a warning where only an EnvoyProxy is missing, which the same apply may still bring.",
  },
  PW822: {
    severity: "warning",
    category: "unverified",
    title: "Envoy Gateway already publishes nothing",
    detail: "The gateway gets no config with or without the change, so its effect could not be checked.",
  },
});

const longestReason = 1000;

function stoppedGateway(impact: Impact, { change, objects }: Context): Report[] {
  if (impact.kind !== "stopped") return [];
  const { gateway, reason, missing, wasStopped, running, submitted } = impact;
  const reader = { gateway, namespace: subjectOf(change).metadata.namespace };
  if (wasStopped) {
    const why = seesWholeGateway(reader) ? `: ${clip(reason, longestReason)}` : "";
    return [
      {
        code: stoppedCodes.PW822,
        owner: submitted?.id,
        place: "spec",
        cause: `this was not checked and takes no effect, as Envoy Gateway publishes no config for ${gateway}${why}`,
        fix: why ? "correct that first" : "tell the Gateway's owner",
      },
    ];
  }
  const why = clip(withoutOthersNames(reason, reader, objects), longestReason);
  const others = running ? harmToOthers(namespacesServed(running), reader) : "";
  const awaits = missing !== undefined && change.after !== undefined;
  return [
    {
      code: stoppedCodes.PW120,
      place: "spec",
      cause: `Envoy Gateway would publish no ${running ? "more " : ""}config for ${gateway}: ${why}${others}`,
      fix: awaits ? `create ${missing}` : change.after ? undefined : "first change or delete what uses it",
      excuse: awaits ? "awaits-target" : undefined,
      deniesDelete: true,
      identity: "",
      clue: impact.restarts ? undefined : { content: "" },
    },
  ];
}

/** Envoy Gateway's own refusal, as the twin shows it. */
export const stoppedCheck: Check = { codes: stoppedCodes, restsOn: wholeConfig, gateway: stoppedGateway };

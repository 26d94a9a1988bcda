import type { Simulated } from "../../checks/impact.js";
import { locationOf } from "../../findings/blame.js";
import type { Fact } from "../../findings/fact.js";
import { objectAlone, wholeConfig } from "../../findings/premises.js";
import type { Spot } from "../../findings/redactor.js";
import { harmToOthers } from "../../findings/tenants.js";
import { listed } from "../../lib/text.js";
import { namespacesServedBy } from "../../traffic/namespaces.js";
import { opinionCodes } from "./codes.js";
import { redactedText } from "./redaction.js";
import { gistOf, type Refusal } from "./search.js";

export const noOpinion = (reason: string, { gateway, simulation }: Simulated): Fact => ({
  code: opinionCodes.PW840,
  gateway,
  ...locationOf(undefined, simulation),
  cause: `only the rules judged this, and not the real Envoy: ${reason}`,
  restsOn: objectAlone,
});

/** `doubt` says why the proxies may not fail as the Envoy that was asked does. */
export function refusalFact(
  { question, answer, age, step }: Refusal,
  impact: Simulated,
  doubt?: string,
  unmodelled?: Spot,
): Fact {
  const { gateway, simulation, redactor } = impact;
  const { sent } = question;
  const what = listed(
    sent.map(({ type, name }) => redactor.resource(type, name)),
    3,
  );
  const maySee = sent.every(({ type, name }) => redactor.maySee({ type, name, address: [] }));
  const words = maySee && answer.text ? `: ${redactedText(answer.text, sent, redactor)}` : "";
  const failure = `${answer.kind === "aborted" ? "crashes on" : "refuses"} ${what}${words}`.replace(/[.:\s]+$/, "");
  const fact = {
    code: opinionCodes.PW240,
    gateway,
    ...locationOf(step, simulation),
    restsOn: wholeConfig,
    identity: `${sent.map(({ type, name }) => `${type} ${name}`).join()} ${gistOf(answer)} ${age}`,
  };
  if (age === "stored" && !answer.isSegfault)
    return {
      ...fact,
      excuse: "already-stored",
      cause: `the real Envoy already ${failure}; that may hide another fault`,
    };
  // Validate mode has null pointers in place of sockets, the admin interface and more. A failed assertion is Envoy's own.
  const unsure = answer.isSegfault
    ? "validate mode also crashes on some config that a proxy loads"
    : age === "unknown"
      ? "it did not say in time whether it does so without this change"
      : doubt;
  if (unsure)
    return {
      ...fact,
      code: opinionCodes.PW841,
      cause: `the real Envoy ${failure}; but ${unsure}`,
      fix: "try the change on a test proxy first",
    };
  const served = new Set(sent.flatMap(({ type, name }) => namespacesServedBy(type, name, simulation.after.config)));
  return {
    ...fact,
    cause: `the real Envoy ${failure}${harmToOthers([...served], simulation)}`,
    fix: unmodelled
      ? `start with ${redactor.spot(unmodelled)}, which only Envoy checks`
      : step && "correct or remove this operation",
    deniesDelete: true,
    ...(!simulation.submitted && !step && { clue: { content: gistOf(answer) } }),
  };
}

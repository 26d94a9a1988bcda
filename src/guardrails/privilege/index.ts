import type { Context } from "../../checks/context.js";
import { simulationOf, type Impact } from "../../checks/impact.js";
import type { Fact } from "../../findings/fact.js";
import { objectAlone, wholeConfig } from "../../findings/premises.js";
import { alreadyStored, asStored, contentOfPatch } from "../../findings/stored.js";
import { isMergedClass } from "../../kube/gateway-id.js";
import { groupBy } from "../../lib/lists.js";
import { counted, listed } from "../../lib/text.js";
import { policyOf, type Policy } from "../../patch/policy.js";
import { isSupplied } from "../../patch/supplied.js";
import { Snapshot } from "../../xds/snapshot.js";
import { isExcepted } from "../exceptions.js";
import { guardrailsIn } from "../guardrail.js";
import { policyRunOf, requiredOn } from "../operations.js";
import type { PolicyRun } from "../rule.js";
import { selectsChange } from "../select.js";
import { privilegeCodes } from "./codes.js";
import { needsOf, type Need } from "./needs.js";
import { classBehind, isSharedIdentity, isSuperuser, refusedAmong, type Subject } from "./rights.js";

/* Nobody gains by a patch what RBAC denies them. This holds with no guardrail. */

const nothing = Snapshot.of({});

/** Guardrails leave such a policy alone once it is stored, so none grants this. */
const reservedName: Need = {
  rule: "",
  place: "metadata.name",
  patches: [],
  others: [],
  cause: "its name marks the policies that patchwarden supplies",
};

/** Where there is no simulation, no operation has applied. */
function runOf(policy: Policy, side: "before" | "after", impact: Impact, context: Context): PolicyRun {
  const { objects, controller, release, schema } = context;
  const run = { policy, input: nothing, output: nothing, steps: [] };
  const replay = { base: nothing, runs: [run], config: nothing };
  const unsimulated = {
    objects,
    controller,
    release,
    schema,
    gateway: impact.gateway,
    bootstrap: undefined,
    run,
    replay,
  };
  return policyRunOf(simulationOf(impact), side, policy.id, context) ?? unsimulated;
}

/** Whether a guardrail grants the right, or denies by a rule of its own, which then has the say. */
function isLeftToGuardrail(rule: string, { id, gateway }: Policy, context: Context): boolean {
  const { objects, requester, audit, now } = context;
  const party = { policy: id, requester: audit ? ("unknown" as const) : requester, now };
  // A broken guardrail selects more than it was meant to.
  return guardrailsIn(objects).some((guardrail) => {
    if (guardrail.faults.length > 0 || !selectsChange(guardrail, gateway, context)) return false;
    const { profile, action = "Deny" } = guardrail.spec;
    const hasRule = profile === "restricted" || (profile === "baseline" && rule !== "ownership");
    return profile === "privileged" || (hasRule && action === "Deny") || isExcepted(guardrail, rule, party);
  });
}

function whose(others: readonly Subject[]): string {
  const namespaces = [...new Set(others.map(({ namespace = "" }) => namespace))].sort();
  return `the namespace${namespaces.length > 1 ? "s" : ""} ${listed(namespaces)}`;
}

const granting = (rule: string): string => `a guardrail's exception for the rule ${rule}`;

function refusal(
  need: Need,
  lacking: readonly Subject[],
  { requester }: Context,
): Pick<Fact, "code" | "cause" | "fix"> {
  const who = requester?.username ?? "";
  const ask = `have it applied by someone who may, or ask the cluster's operator for ${granting(need.rule)}`;
  if (need.others.length === 0) {
    const cause = `${need.cause}, which takes the right to change the GatewayClass, and ${who} lacks that`;
    return {
      code: privilegeCodes.PW431,
      cause,
      fix: need === reservedName ? "give it another name" : need.presumed ? `create its target first, ${ask}` : ask,
    };
  }
  const kinds = listed([...new Set(lacking.map(({ kind }) => kind))]);
  const cause = `${need.cause} ${whose(lacking)}, where ${who} may not change the ${kinds} behind it`;
  return { code: privilegeCodes.PW430, cause, fix: `patch only your own routes and clusters, ${ask}` };
}

function unvouched({ rule, cause, others }: Need): Pick<Fact, "code" | "cause" | "fix"> {
  const shared = rule === "ownership" ? cause : `${cause}, and other namespaces may share that proxy`;
  return {
    code: privilegeCodes.PW432,
    cause: others.length > 0 ? `${cause} ${whose(others)}` : shared,
    fix: `make sure that its author may change ${others.length > 0 ? "that" : "the GatewayClass"}; ${granting(rule)} ends this warning`,
  };
}

/**
 * Tells the needs that the stored version had too. patchwarden expands a merge again under its own account, so there
 * it is enough that the author's version took a right of the same sort.
 */
function storedAmong(impact: Impact, context: Context): (need: Need) => boolean {
  const { change, requester, options } = context;
  const old = change.before && policyOf(change.before);
  const stored = old?.gateway === impact.gateway ? needsOf(old.patches, runOf(old, "before", impact, context)) : [];
  if (requester && requester.username === options.ownAccount)
    return (need) => stored.some(({ rule }) => rule === need.rule);
  return alreadyStored(stored, ({ rule, cause, patches }) => `${rule} ${cause} ${patches.map(contentOfPatch).join()}`);
}

/** What the submitted policy does that its requester may not, or is not known to be allowed to. */
export async function privilegeFacts(impact: Impact, context: Context): Promise<Fact[]> {
  const { submitted, gateway } = impact;
  if (!submitted || (isSuperuser(context.requester) && !isSharedIdentity(context))) return [];
  const isRequired = requiredOn(impact, context);
  const patches = submitted.patches.filter((patch) => !isRequired(patch));
  const needs = needsOf(patches, runOf(submitted, "after", impact, context)).filter(
    ({ rule }) => !isLeftToGuardrail(rule, submitted, context),
  );
  if (isSupplied(submitted.object)) needs.push(reservedName);
  if (needs.length === 0) return [];
  const gatewayClass = [classBehind(gateway, context.objects)];
  const subjectsOf = ({ others }: Need): readonly Subject[] => (others.length > 0 ? others : gatewayClass);
  // If the API server does not answer, the review fails, and with it the write.
  const refused = await refusedAmong(needs.flatMap(subjectsOf), context);
  const wasStored = refused?.size ? storedAmong(impact, context) : () => false;
  const facts = needs.flatMap((need): Fact | [] => {
    const { place, presumed, others } = need;
    const about = { gateway, owner: submitted.id, place, presumed, commitMayFix: presumed };
    const lacking = subjectsOf(need).filter((subject) => refused?.has(subject));
    if (lacking.length > 0) {
      // No doubt about the config lowers it, or a lagging twin would let anything in.
      const fact: Fact = { ...about, ...refusal(need, lacking, context), restsOn: objectAlone };
      return need !== reservedName && wasStored(need) ? asStored(fact) : fact;
    }
    const isVouched = refused !== undefined && !isSharedIdentity(context);
    return isVouched || need === reservedName || (others.length === 0 && !isMergedClass(gateway))
      ? []
      : { ...about, ...unvouched(need), restsOn: wholeConfig };
  });
  return [...groupBy(facts, ({ code, cause }) => `${code.id} ${cause}`).values()].flatMap(([first, ...more]) => {
    const likewise = more.length > 0 ? `; likewise in ${counted(more.length, "more operation")}` : "";
    return first ? { ...first, cause: first.cause + likewise } : [];
  });
}

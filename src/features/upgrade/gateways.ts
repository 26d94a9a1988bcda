import { coverageCodes } from "../../checks/coverage.js";
import { drainCodes } from "../../checks/drains.js";
import { upgradeCodes } from "../../checks/upgrade.js";
import { drainsOf, type Drain } from "../../envoy/drains.js";
import type { Fact } from "../../findings/fact.js";
import { wholeConfig } from "../../findings/premises.js";
import { failingStatus, type FalseCondition } from "../../kube/condition.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { objectKey } from "../../kube/object.js";
import type { Code } from "../../lib/code.js";
import { deadline } from "../../lib/deadline.js";
import { counted, listed, quoted } from "../../lib/text.js";
import { gatewayBuild } from "../../patch/environment.js";
import type { ProxySource, World } from "../../review/ports.js";
import { currentConfig, type Current } from "../../review/replay.js";
import type { EffectKind } from "../../traffic/compare/effects.js";
import type { Side } from "../../traffic/compare/sites.js";
import { affectedText, exampleText, sideOf, summarise } from "../../traffic/compare/summary.js";
import { isReadinessListener } from "../../xds/names.js";
import { omittedText, shortened } from "../diff/effects.js";
import { Effects } from "./effect.js";

export interface GatewayComparison {
  /** Absent where that side has no config. */
  readonly before?: Effects;
  readonly after?: Effects;
  /** Why the two could not be compared. */
  readonly unverified?: Fact;
  readonly facts: readonly Fact[];
  readonly drains: readonly Drain[];
}

type Found = Extract<Current, { kind: "found" }>;

const factOn = (gateway: GatewayId, report: Pick<Fact, "code" | "cause">): Fact => ({
  ...report,
  gateway,
  place: "spec",
  restsOn: wholeConfig,
});

/** Releases word their conditions differently. */
const idOf = ({ kind, namespace, name, listener, type }: FalseCondition): string =>
  `${type}=${failingStatus[type]} on ${objectKey(kind, namespace, name)}${listener ? `, listener ${listener}` : ""}`;

function newConditions(before: Found, after: Found): string[] {
  const known = new Set(before.base.conditions?.map(idOf));
  const fresh = (after.base.conditions ?? []).filter((condition) => !known.has(idOf(condition)));
  return fresh.map((one) => `after the upgrade Envoy Gateway sets ${idOf(one)}: ${one.message.replace(/\.$/, "")}`);
}

function drainText({ listener, scope, chains, connections }: Drain): string {
  const part = scope === "listener" ? "" : `${counted(chains.length, "filter chain")} of `;
  const open = connections === null ? "" : `, which has ${counted(connections, "open connection")} now`;
  return `the upgrade drains ${part}Listener ${quoted(listener)}${open}`;
}

/** Settings are left out: every release changes some defaults, and those that a policy decides are its own findings. */
const codesOfEffects: Partial<Record<EffectKind, Code>> = {
  "protection-lost": upgradeCodes.PW955,
  "protection-weakened": upgradeCodes.PW955,
  "protection-gained": upgradeCodes.PW956,
  unreachable: upgradeCodes.PW956,
  rerouted: upgradeCodes.PW956,
  added: upgradeCodes.PW956,
};

function requestFacts(gateway: GatewayId, before: Side, after: Side): Fact[] {
  const { effects, omitted, complete } = shortened(gateway, summarise(before, after));
  const told = effects.map(({ kind, text, count, routes }) => {
    const [first] = routes;
    const example = first?.example ? `, such as ${exampleText(first.example)}` : "";
    return {
      kind,
      cause: `requests on ${counted(count, "route")} ${text}: ${listed(routes.slice(0, 3).map(affectedText))}${example}`,
    };
  });
  const rest = omitted.map(({ kind, count }) => ({ kind, cause: omittedText(kind, count) }));
  const facts = [...told, ...rest].flatMap(({ kind, cause }) => {
    const code = codesOfEffects[kind];
    return code ? factOn(gateway, { code, cause: `after the upgrade ${cause}` }) : [];
  });
  const cause = "too many routes overlap to compare them all";
  return complete ? facts : [...facts, factOn(gateway, { code: coverageCodes.PW801, cause })];
}

function unverifiedText(lookup: Current, side: string): string | undefined {
  const reason = lookup.kind === "unknown" ? lookup.reason : lookup.kind === "found" ? lookup.base.caveat : undefined;
  return reason && `nothing was compared, as the config ${side} the upgrade is not known: ${reason}`;
}

/** The proxies only count the connections of what drains. */
export async function compareGateway(
  gateway: GatewayId,
  from: World,
  to: World,
  proxies: ProxySource,
): Promise<GatewayComparison> {
  const [old, next] = await Promise.all([
    currentConfig(gateway, from, deadline()),
    currentConfig(gateway, to, deadline()),
  ]);
  const cause = unverifiedText(old, "before") ?? unverifiedText(next, "after");
  if (cause) {
    const unverified = factOn(gateway, { code: coverageCodes.PW801, cause });
    return { unverified, facts: [unverified], drains: [] };
  }
  const before = old.kind === "found" ? new Effects(old.replay, from.schema) : undefined;
  const after = next.kind === "found" ? new Effects(next.replay, to.schema) : undefined;
  if (next.kind !== "found") {
    const why = "reason" in next ? next.reason : "Envoy Gateway does not serve it";
    const fact = factOn(gateway, {
      code: upgradeCodes.PW953,
      cause: `gateway ${gateway} gets no config after the upgrade: ${why}`,
    });
    return { before, facts: [before ? fact : { ...fact, excuse: "already-stored" }], drains: [] };
  }
  if (old.kind !== "found") return { after, facts: [], drains: [] };

  const changes = next.replay.config
    .changesSince(old.replay.config)
    .filter(({ type, name }) => type === "Listener" && !isReadinessListener(name));
  const live = changes.length > 0 ? (await proxies.current(gateway, deadline())).proxies : [];
  const drains = drainsOf({ gateway, changes, schema: to.schema, build: gatewayBuild(gateway, to) }, live);
  const facts = [
    ...requestFacts(gateway, sideOf(old.replay.config, from.schema), sideOf(next.replay.config, to.schema)),
    ...newConditions(old, next).map((cause) => factOn(gateway, { code: upgradeCodes.PW954, cause })),
    ...drains.map((drain) => factOn(gateway, { code: drainCodes.PW501, cause: drainText(drain) })),
  ];
  return { before, after, facts, drains };
}

import { mergedClassId } from "../../kube/gateway-id.js";
import { classOf, servedGateways } from "../../kube/gateways.js";
import type { KubeObject } from "../../kube/object.js";
import { policyKind, policyOf } from "../../patch/policy.js";
import type { Reviewed } from "../../review/commit/index.js";
import { gradeAll } from "../../review/grade.js";
import type { ProxySource, World } from "../../review/ports.js";
import { verdictOf } from "../../review/review.js";
import { compareGateway } from "./gateways.js";
import { policyFindings } from "./policies.js";

export interface UpgradeReport {
  /** One for each stored patch policy. */
  readonly policies: readonly Reviewed[];
  /** One for each gateway that is served today, patched or not. Under `mergeGateways`, its object is the class. */
  readonly gateways: readonly Reviewed[];
}

const noProxies: ProxySource = { current: () => Promise.resolve({ proxies: [], problems: [] }) };

/**
 * Compares what two releases, or two sets of settings, make of the same objects. No review sees the proxies: they hold
 * the old config, so a patch that the upgrade breaks would seem to be fine there.
 */
export async function compareUpgrade(today: World, upgraded: World): Promise<UpgradeReport> {
  const [from, to] = [
    { ...today, proxies: noProxies },
    { ...upgraded, proxies: noProxies },
  ];
  const { objects, controller, options } = from;
  const served = servedGateways(objects, controller);
  const stored = objects.list(policyKind).map(policyOf);
  const [gateways, policies] = [[] as Reviewed[], new Map<KubeObject, Reviewed>()];

  for (const gateway of new Set([...served.keys(), ...stored.map((policy) => policy.gateway)])) {
    const comparison = await compareGateway(gateway, from, to, today.proxies);
    const { facts, drains } = comparison;
    const [first] = served.get(gateway) ?? [];
    if (first) {
      const gatewayClass = classOf(first, objects);
      const after = gatewayClass && mergedClassId(gatewayClass.metadata.name) === gateway ? gatewayClass : first;
      gateways.push({
        change: { after },
        verdict: verdictOf(gradeAll(facts, { failClosed: options.failClosed }), drains),
      });
    }
    for (const policy of stored.filter((each) => each.gateway === gateway)) {
      const verdict = verdictOf(await policyFindings(policy, comparison, from, to), drains);
      policies.set(policy.object, { change: { after: policy.object }, verdict });
    }
  }
  return { gateways, policies: stored.flatMap(({ object }) => policies.get(object) ?? []) };
}

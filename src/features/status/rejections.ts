import { briefly, distinct, predictedRefusals, rejectionOf, type Named } from "../../envoy/rejections.js";
import { overlap, premisesAt } from "../../findings/premises.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { listed } from "../../lib/text.js";
import { policyKind, policyOf, type Policy } from "../../patch/policy.js";
import { isApplied } from "../../patch/replay.js";
import { influenceOfKind } from "../../review/influence.js";
import type { World } from "../../review/ports.js";
import { replayOnce } from "../../review/replay.js";
import type { Proxy } from "../../xds/proxy.js";
import { changedObjects, type ChangedObject } from "../history/inputs.js";
import { planRollback } from "../history/plan.js";
import type { State } from "../history/record.js";
import { rejectionsIn } from "./gateway.js";
import { isExact, type Observation, type PolicyStatus } from "./policy.js";

/** A resource that proxies refuse now. It can name any tenant's objects. */
export interface Rejection extends Named {
  readonly gateway: GatewayId;
  readonly pods: readonly string[];
  /** Envoy's, or that of our own rules where Envoy keeps none. */
  readonly reason: string;
  /** The policies that are at fault. Where that cannot be told, all that patch the resource. */
  readonly policies: readonly string[];
  /** The objects that can alter the resource, and differ from the last known good state. */
  readonly changed: readonly ChangedObject[];
  readonly cure: string;
}

/** What helps to explain a rejection. Both are asked only when there is one, and never reject. */
export interface Hints {
  /** The gateway's last known good state, if there is one that can be read. */
  readonly lastGood: (gateway: GatewayId) => Promise<State | undefined>;
  /** The policies that the audit, which has a twin, would deny. */
  readonly failing: () => Promise<readonly string[]>;
}

export const noHints: Hints = { lastGood: () => Promise.resolve(undefined), failing: () => Promise.resolve([]) };

const isSame = (a: Named, b: { readonly type?: string; readonly name: string }): boolean =>
  a.type === b.type && a.name === b.name;

const names = (policy: Policy, resource: Named): boolean => policy.patches.some((patch) => isSame(resource, patch));

function policiesPatching(resource: Named, { policies, replay }: Observation): Policy[] {
  const creates = ({ id }: Policy): boolean | undefined =>
    replay?.runs
      .find((run) => run.policy.id === id)
      ?.steps.some((step) => isApplied(step) && isSame(resource, step.outcome));
  return policies.filter((policy) => names(policy, resource) || creates(policy));
}

/** The policies without which our rules find fewer faults. Absent if they find none, or there is no unpatched config. */
async function provenCulprits(
  resource: Named,
  proxy: Proxy,
  observation: Observation,
  world: World,
): Promise<Policy[] | undefined> {
  const { lookup, replay } = observation;
  if (!replay || lookup.kind !== "found" || !isExact(lookup)) return undefined;
  const faults = predictedRefusals(proxy, resource, replay.config, world.release).length;
  if (faults === 0) return undefined;
  const [all, patching] = [replay.runs.map(({ policy }) => policy), policiesPatching(resource, observation)];
  const matter = async (left: readonly Policy[]): Promise<boolean> => {
    const others = all.filter((policy) => !left.some(({ id }) => id === policy.id));
    const { config } = await replayOnce(lookup.base, others, world);
    return predictedRefusals(proxy, resource, config, world.release).length < faults;
  };
  const culprits: Policy[] = [];
  for (const policy of patching) if (await matter([policy])) culprits.push(policy);
  // Two policies can each make the same fault.
  return culprits.length === 0 && (await matter(patching)) ? patching : culprits;
}

async function changesSince(state: State, resource: Named, world: World): Promise<ChangedObject[]> {
  const policies = planRollback(state, world.objects.list(policyKind)).actions.flatMap(({ stored, wanted }) => {
    const versions = [stored, wanted].flatMap((version) => (version ? policyOf(version) : []));
    const patching = versions.find((policy) => names(policy, resource));
    const change = !wanted ? "created" : stored ? "changed" : "deleted";
    return patching ? ({ kind: policyKind, name: patching.id, change } as const) : [];
  });
  const others = state.inputs ? await changedObjects(state.gateway, state.inputs, world) : [];
  const kinds = [...new Set(others.map(({ kind }) => kind))].filter((kind) =>
    overlap(influenceOfKind(kind, state.gateway, world), premisesAt(resource.type)),
  );
  return [...policies, ...others.filter(({ kind }) => kinds.includes(kind))];
}

const undoing = { created: "delete", changed: "undo the change to", deleted: "restore" } as const;

function cureOf(gateway: GatewayId, policies: readonly string[], changed: readonly ChangedObject[]): string {
  const restorable = changed.filter(({ kind }) => kind === policyKind);
  const others = changed.filter(({ kind }) => kind !== policyKind);
  const cures = [
    restorable.length > 0 &&
      `run \`patchwarden rollback ${gateway}${restorable.map(({ name }) => ` --policy ${name}`).join("")}\``,
    policies.length > 0 && `fix or delete ${policyKind} ${listed(policies)}`,
    others.length > 0 && listed(others.map(({ kind, name, change }) => `${undoing[change]} ${kind} ${name}`)),
  ];
  return cures.filter(Boolean).join(", or ") || "no patch causes it, so undo the last change to the gateway's objects";
}

/** What a gateway's proxies refuse now, each with its cause and its cure. */
export async function rejectionsOn(
  observation: Observation,
  statuses: readonly PolicyStatus[],
  world: World,
  hints: Hints,
): Promise<Rejection[]> {
  const { gateway, proxies, replay } = observation;
  const refused = new Map(proxies.map((proxy) => [proxy, rejectionsIn(proxy, observation, statuses, world)]));
  const resources = distinct([...refused.values()].flat());
  if (resources.length === 0) return [];
  const [state, failing] = await Promise.all([hints.lastGood(gateway), hints.failing()]);
  const rejections: Rejection[] = [];
  for (const resource of resources) {
    const refusing = proxies.filter((proxy) => refused.get(proxy)?.some((other) => isSame(resource, other)));
    const [proxy] = refusing;
    if (!proxy) continue;
    const details = rejectionOf(proxy, resource);
    const predicted = replay && predictedRefusals(proxy, resource, replay.config, world.release)[0]?.cause;
    const patching = policiesPatching(resource, observation);
    const isMissing = ({ id }: Policy): boolean =>
      statuses.some(
        ({ policy, pods }) =>
          policy === id &&
          pods.some(({ resources }) => resources.some((held) => isSame(resource, held) && held.active === "absent")),
      );
    const suspects = patching.some(isMissing) ? patching.filter(isMissing) : patching;
    const denied = patching.filter(({ id }) => failing.includes(id));
    const culprits =
      (await provenCulprits(resource, proxy, observation, world)) ?? (denied.length > 0 ? denied : undefined);
    const policies = (culprits ?? suspects).map(({ id }) => id);
    const isCleared = ({ kind, name, change }: ChangedObject): boolean =>
      culprits !== undefined && kind === policyKind && change === "created" && !policies.includes(name);
    const changed = state ? (await changesSince(state, resource, world)).filter((object) => !isCleared(object)) : [];
    rejections.push({
      gateway,
      ...resource,
      pods: refusing.map(({ name }) => name),
      reason: details === undefined ? (predicted ?? "Envoy Gateway's log has the reason") : briefly(details),
      policies,
      changed,
      cure: cureOf(gateway, policies, changed),
    });
  }
  return rejections;
}

/** A policy that causes a rejection is rejected, though the old copy that the proxies still serve may have its patch. */
export function withRejections(status: PolicyStatus, rejections: readonly Rejection[]): PolicyStatus {
  const caused = rejections.filter(({ policies }) => policies.includes(status.policy));
  if (caused.length === 0) return status;
  const pods = status.pods.map((pod) => {
    const here = caused.filter(({ pods }) => pods.includes(pod.pod));
    const resources = pod.resources.map((resource) =>
      here.some((rejection) => isSame(rejection, resource)) ? ({ ...resource, state: "rejected" } as const) : resource,
    );
    return here.length > 0 ? ({ ...pod, state: "rejected", resources } as const) : pod;
  });
  return { ...status, state: "rejected", pods };
}

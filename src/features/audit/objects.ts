import { rejectedSecretFacts } from "../../checks/audit.js";
import { refusalsIn } from "../../envoy/rejections.js";
import type { Finding } from "../../findings/finding.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { keyOf, type KubeObject } from "../../kube/object.js";
import { equal } from "../../lib/json.js";
import { gatewayBuild } from "../../patch/environment.js";
import { objectsAtFault } from "../../review/commit/stored-gateway.js";
import { gradeAll } from "../../review/grade.js";
import type { World } from "../../review/ports.js";
import { bootstrapOf } from "../../review/replay.js";
import { countersOf } from "../../xds/counters.js";
import type { Proxy } from "../../xds/proxy.js";
import type { Observation } from "../status/policy.js";

export interface Flagged {
  readonly object: KubeObject;
  readonly findings: readonly Finding[];
}

interface SecretCounts {
  readonly accepted: number;
  readonly rejected: number;
  readonly stands: boolean;
}

interface GatewayState {
  /** Stands for the gateway's faults, so that their causes are looked for only when they change. */
  faults: string;
  culprits: readonly Flagged[];
  /** Milliseconds since the epoch. */
  searchedAt: number;
  /** By pod and secret. */
  counts: ReadonlyMap<string, SecretCounts>;
  usersOfSecrets: readonly Flagged[];
}

/** Where no cause was found, the twin may have been away. */
const retryMilliseconds = 300_000;

/** Empty for a sound gateway, and undefined where its config is not surely known. */
function faultsOf({ gateway, lookup, replay, proxies }: Observation, world: World): string | undefined {
  if (lookup.kind === "stopped") return lookup.reason;
  if (lookup.kind === "absent") return "";
  if (lookup.kind === "unknown" || lookup.base.caveat || lookup.base.origin !== "twin" || !replay) return undefined;
  const bootstrap = bootstrapOf(lookup.base, proxies);
  const context = { schema: world.schema, build: gatewayBuild(gateway, world, bootstrap), bootstrap };
  // A patch may cure what Envoy Gateway gets wrong, and a patch's own faults are in its policy's report.
  const native = new Set(refusalsIn(lookup.base.config, context));
  return native.size > 0
    ? refusalsIn(replay.config, context)
        .filter((fault) => native.has(fault))
        .join("\n")
    : "";
}

/** Envoy only counts. A rejection stands from the moment that its count grows until an update is accepted. */
function countsNow(proxy: Proxy, secret: string, earlier: SecretCounts | undefined): SecretCounts {
  const { updateSuccess: accepted = 0, updateRejected: rejected = 0 } = countersOf(proxy, "Secret", secret);
  if (!earlier) return { accepted, rejected, stands: rejected > 0 && accepted === 0 };
  return {
    accepted,
    rejected,
    stands: accepted === earlier.accepted && (earlier.stands || rejected > earlier.rejected),
  };
}

/** What the audit knows of other objects than patch policies. */
export class ObjectAudit {
  readonly #states = new Map<GatewayId, GatewayState>();

  /** Gives the number of the gateway's objects that are at fault. */
  async update(observation: Observation, world: World, deadline: () => AbortSignal): Promise<number> {
    const { gateway } = observation;
    const state = this.#states.get(gateway) ?? {
      faults: "",
      culprits: [],
      searchedAt: 0,
      counts: new Map(),
      usersOfSecrets: [],
    };
    this.#states.set(gateway, state);
    this.#readSecrets(state, observation, world);
    const faults = faultsOf(observation, world);
    const isEdited = ({ object: { kind, metadata, spec } }: Flagged): boolean =>
      !equal(world.objects.get(kind, metadata.namespace, metadata.name)?.spec, spec);
    const isDue = state.culprits.length === 0 && world.now - state.searchedAt > retryMilliseconds;
    if (faults !== undefined && (faults !== state.faults || isDue || state.culprits.some(isEdited))) {
      const found = faults ? [...(await objectsAtFault(gateway, world, deadline))] : [];
      state.culprits = found.map(([object, findings]) => ({ object, findings }));
      Object.assign(state, { faults, searchedAt: world.now });
    }
    return new Set([...state.culprits, ...state.usersOfSecrets].map(({ object }) => keyOf(object))).size;
  }

  #readSecrets(state: GatewayState, { gateway, replay, proxies }: Observation, { objects }: World): void {
    if (proxies.length === 0 || !replay) return;
    const counts = new Map<string, SecretCounts>();
    state.usersOfSecrets = replay.config.names("Secret").flatMap((secret) => {
      const rejecting = proxies.filter((proxy) => {
        const key = `${proxy.name} ${secret}`;
        const now = countsNow(proxy, secret, state.counts.get(key));
        counts.set(key, now);
        return now.stands;
      });
      const facts = rejecting.length > 0 ? rejectedSecretFacts(secret, rejecting.length, proxies.length, objects) : [];
      return facts.map(({ object, fact }) => ({ object, findings: gradeAll([{ ...fact, gateway }]) }));
    });
    state.counts = counts;
  }

  /** Each object with its findings on all of these gateways. Other gateways are forgotten. */
  flagged(gateways: ReadonlySet<GatewayId>): Flagged[] {
    const byObject = new Map<string, Flagged>();
    for (const [gateway, { culprits, usersOfSecrets }] of this.#states) {
      if (!gateways.has(gateway)) this.#states.delete(gateway);
      else
        for (const { object, findings } of [...culprits, ...usersOfSecrets])
          byObject.set(keyOf(object), {
            object,
            findings: [...(byObject.get(keyOf(object))?.findings ?? []), ...findings],
          });
    }
    return [...byObject.values()];
  }
}

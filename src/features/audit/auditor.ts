import type { Logger } from "pino";
import type { KubeApi } from "../../adapters/cluster/api.js";
import { hasStatus } from "../../adapters/cluster/errors.js";
import {
  awaitsTarget,
  breakGlassFacts,
  breaksGlass,
  refusedExpansionFact,
  rejectionFacts,
  unresolvedFacts,
} from "../../checks/audit.js";
import type { Fact } from "../../findings/fact.js";
import { explain, isError, type Finding } from "../../findings/finding.js";
import { guardrailKind } from "../../guardrails/guardrail.js";
import { requireCodes } from "../../guardrails/require/codes.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { keyOf, nameOf, type Change, type KubeObject } from "../../kube/object.js";
import { mapConcurrently } from "../../lib/concurrency.js";
import { withTimeout } from "../../lib/deadline.js";
import { messageOf } from "../../lib/errors.js";
import { equal } from "../../lib/json.js";
import { clip } from "../../lib/text.js";
import type { Policy } from "../../patch/policy.js";
import { gradeAll } from "../../review/grade.js";
import { unmetRequirements } from "../../review/guardrail-review.js";
import type { BaseLookup, World } from "../../review/ports.js";
import { proxiesMayLag } from "../../review/recent-changes.js";
import { reviewStored } from "../../review/review.js";
import type { Proxies } from "../../xds/proxy.js";
import type { History } from "../history/index.js";
import { patchPolicies } from "../history/rollback.js";
import { isAccepted, observe, ownPolicies, provenIn, rejectionsIn, staleDrains } from "../status/gateway.js";
import { policyStatus, type Observation, type PolicyStatus } from "../status/policy.js";
import { noHints, rejectionsOn, withRejections } from "../status/rejections.js";
import { Upkeep } from "../upkeep/upkeep.js";
import type { WriterApi } from "../upkeep/writer.js";
import { evidenceOf, isSameEvidence, type Evidence } from "./evidence.js";
import { GuardrailStatuses, isViolation } from "./guardrail-status.js";
import { ObjectAudit } from "./objects.js";
import { ProxyReadings, type Reading } from "./proxy-readings.js";
import { Publisher, type PublisherApi } from "./publisher.js";
import { Recorder } from "./recorder.js";
import { reexpansionPatch, reexpansionsOn } from "./reexpansion.js";

export interface AuditorOptions {
  readonly world: () => World;
  readonly gateways: () => readonly GatewayId[];
  readonly freshProxies: (gateway: GatewayId, signal: AbortSignal) => Promise<Proxies>;
  /** Without it, findings show in the metrics only. */
  readonly api?: PublisherApi & Pick<KubeApi, "patch" | "call">;
  /** Without it, no policy is supplied or follows a rename. */
  readonly writer?: WriterApi;
  /** Asks for another pass soon. */
  readonly wake?: () => void;
  readonly history?: History;
  readonly historyKeep: number;
  readonly log: Pick<Logger, "info" | "warn">;
}

/** What a pass found on one gateway. */
export interface Tally {
  readonly failing: number;
  /** Of other kinds than patch policies. Absent when they could not be looked for. */
  readonly failingObjects?: number;
  readonly unresolved: number;
  readonly breakGlass: number;
  /** Absent when no proxy could be read. */
  readonly rejections?: number;
  /** Proxies, or lists of them, that could not be read. */
  readonly unreadable: number;
  readonly staleDrains: number;
  /** Findings on what guardrails require. Absent when they could not be looked for. */
  readonly unmet?: number;
  /** Seconds since the epoch. */
  readonly lastGood?: number;
}

export interface Pass {
  readonly tallies: ReadonlyMap<GatewayId, Tally>;
  readonly errors: number;
}

interface Judged {
  readonly policy: Policy;
  readonly reviewed: readonly Finding[];
  /** When it was last judged against config that was not in doubt. */
  readonly sureAt: number;
}

/** The audit of one gateway. */
interface Outcome {
  readonly tally: Tally;
  readonly reports: readonly { policy: Policy; findings: readonly Finding[]; status?: PolicyStatus }[];
  readonly violations: readonly Finding[];
  /** Milliseconds since the epoch. */
  readonly at: number;
  /** What it follows from. Absent if it must not be used again. */
  readonly evidence?: Evidence;
}

const stepMilliseconds = 60_000;

/** Gateways whose proxies are read at once. */
const parallelReadings = 8;

/** A gateway on which nothing has changed is judged again after this long, since exceptions expire. */
const reuseMilliseconds = 600_000;

/** A verdict stands for this long while its config cannot be had, so that a twin's restart rewrites no report. */
const holdMilliseconds = 120_000;

/** Asking again for each policy would wait for an absent twin each time, and read the proxies again. */
const knowing = (known: GatewayId, lookup: BaseLookup, live: Proxies, world: World): World => ({
  ...world,
  bases: {
    whatIf: (changes, gateways, signal) => world.bases.whatIf(changes, gateways, signal),
    current: (gateway, signal) => (gateway === known ? Promise.resolve(lookup) : world.bases.current(gateway, signal)),
  },
  proxies: {
    current: (gateway, signal) => (gateway === known ? Promise.resolve(live) : world.proxies.current(gateway, signal)),
  },
});

/** A draining copy is no part of the state, and an exception is the operator's own choice. */
const lacksRequired = (finding: Finding): boolean => isViolation(finding) && finding.code !== requireCodes.PW633.id;

/** A rejection that is not yet believed is reported as the patch being on its way. */
const doubted = (status: PolicyStatus): PolicyStatus =>
  status.state === "rejected" ? { ...status, state: "pending" } : status;

/** The audit's work during one term of leadership. A failure costs one step of one pass, and is counted. */
export class Auditor {
  readonly #publisher?: Publisher;
  readonly #recorder?: Recorder;
  readonly #objects = new ObjectAudit();
  #flagged: KubeObject[] = [];
  readonly #judged = new Map<string, Judged>();
  /** By gateway, what has been logged of its unmet requirements. */
  readonly #lacks = new Map<string, readonly string[]>();
  readonly #outcomes = new Map<GatewayId, Outcome>();
  readonly #readings: ProxyReadings;
  readonly #guardrails?: GuardrailStatuses;
  readonly #upkeep?: Upkeep;
  /** Of this pass and of the one before, so that a lasting failure is logged once. */
  #failures = { current: [] as string[], earlier: new Set<string>() };

  constructor(
    private readonly options: AuditorOptions,
    private readonly signal: AbortSignal,
  ) {
    const { api, history, historyKeep } = options;
    this.#publisher = api && new Publisher(api);
    this.#guardrails = api && new GuardrailStatuses(api);
    this.#upkeep = options.writer && new Upkeep(options.writer, options.log, (what, work) => this.#try(what, work));
    const read = async (gateway: GatewayId): Promise<Reading> => {
      const { now } = options.world();
      return { now, live: await this.#inTime((signal) => options.freshProxies(gateway, signal)) };
    };
    this.#readings = new ProxyReadings(read, signal, options.wake);
    this.#recorder = history && historyKeep > 0 ? new Recorder(history, historyKeep) : undefined;
  }

  /** Is told of each change to the stored objects. */
  observe(change: Change): void {
    this.#upkeep?.observe(change);
  }

  /** Never rejects. */
  async pass(): Promise<Pass> {
    this.#failures = { current: [], earlier: new Set(this.#failures.current) };
    const world = this.options.world();
    const [served, policies] = [new Set(this.options.gateways()), ownPolicies(world)];
    const ids = new Set(policies.map(({ id }) => id));
    for (const id of this.#judged.keys()) if (!ids.has(id)) this.#judged.delete(id);
    await this.#try("list the reports", () => this.#publisher?.refresh(world.now));
    await this.#try("tidy the history", () => this.#recorder?.tidy(served, world.now));

    const gateways = new Set([...served, ...policies.map((policy) => policy.gateway)]);
    for (const gateway of this.#outcomes.keys()) if (!gateways.has(gateway)) this.#outcomes.delete(gateway);
    this.#readings.keepOnly(gateways);
    this.#upkeep?.keepOnly(gateways);
    for (const gateway of gateways)
      await this.#try(`keep up the policies of ${gateway}`, () =>
        this.#inTime(async (signal) => this.#upkeep?.visit(gateway, this.options.world(), signal)),
      );
    // Proxies are read side by side, and gateways judged one at a time, so that reviews keep their share of the process.
    let turn: Promise<unknown> = Promise.resolve();
    await mapConcurrently([...gateways], parallelReadings, async (gateway) => {
      const reading = await this.#readings.take(gateway);
      if (reading) await (turn = turn.then(() => this.#try(`audit ${gateway}`, () => this.#visit(gateway, reading))));
    });

    const violations = [...gateways].flatMap((gateway) => this.#outcomes.get(gateway)?.violations ?? []);
    await this.#try("write the guardrails' status", () =>
      this.#guardrails?.write(world.objects.list(guardrailKind), violations),
    );
    const reported = [...policies.map(({ object }) => object), ...(await this.#reportOnObjects(served, world))];
    await this.#try("tidy the reports", () => this.#publisher?.keepOnly(reported));
    const tallies = new Map([...this.#outcomes].map(([gateway, { tally }]) => [gateway, tally]));
    return { tallies, errors: this.#failures.current.length };
  }

  /** Only an object with findings keeps a report. Gives those. */
  async #reportOnObjects(served: ReadonlySet<GatewayId>, { objects, now }: World): Promise<KubeObject[]> {
    const flagged = this.#objects.flagged(served);
    const keys = new Set(flagged.map(({ object }) => keyOf(object)));
    const cured = this.#flagged
      .filter((object) => !keys.has(keyOf(object)))
      .flatMap(({ kind, metadata }) => objects.get(kind, metadata.namespace, metadata.name) ?? []);
    for (const { object, findings } of [...flagged, ...cured.map((object) => ({ object, findings: [] }))])
      await this.#try(`report on ${keyOf(object)}`, () => this.#publisher?.publish(object, findings, now));
    return (this.#flagged = flagged.map(({ object }) => object));
  }

  /** Audits a gateway unless nothing has changed, and brings its policies' reports up to date either way. */
  async #visit(gateway: GatewayId, { live, now }: Reading): Promise<void> {
    const world = { ...this.options.world(), now };
    const lookup = await this.#inTime((signal) => world.bases.current(gateway, signal));
    const evidence = evidenceOf(gateway, lookup, live, world);
    let outcome = this.#outcomes.get(gateway);
    if (
      !outcome?.evidence ||
      !evidence ||
      now - outcome.at > reuseMilliseconds ||
      !isSameEvidence(evidence, outcome.evidence)
    ) {
      const failures = this.#failures.current.length;
      outcome = await this.#audit(gateway, live, knowing(gateway, lookup, live, world));
      // A policy that waits for its target is reported once it has waited too long.
      const isFinal = failures === this.#failures.current.length && outcome.tally.unresolved === 0;
      this.#outcomes.set(gateway, { ...outcome, evidence: isFinal ? evidence : undefined });
    }
    for (const { policy, findings, status } of outcome.reports)
      await this.#try(`report on ${policy.id}`, () => this.#publisher?.publish(policy.object, findings, now, status));
    await world.pause?.();
  }

  async #audit(gateway: GatewayId, live: Proxies, world: World): Promise<Outcome> {
    const { now } = world;
    const observation = await this.#inTime((signal) => observe(gateway, live, world, signal));
    const statuses: PolicyStatus[] = [];
    for (const policy of observation.policies) {
      statuses.push(policyStatus(policy, observation, world));
      await world.pause?.();
    }
    const believed = this.#believesRejections(observation, world) ? statuses : [];
    const unmet = await this.#try(`check what is required of ${gateway}`, () => this.#unmet(gateway, world));
    if (unmet && !unmet.some(lacksRequired) && isAccepted(observation, statuses, world))
      await this.#try(`record the state of ${gateway}`, () => this.#recorder?.record(observation, world));
    const refused = await this.#reexpand(gateway, world);

    const standing = believed.length > 0 ? await rejectionsOn(observation, believed, world, noHints) : undefined;
    const reported = statuses.map((status) => (standing ? withRejections(status, standing) : doubted(status)));
    const counts = { failing: 0, unresolved: 0, breakGlass: 0 };
    const reports: Outcome["reports"][number][] = [];
    for (const policy of observation.policies) {
      const reviewed = await this.#review(policy, observation, world);
      const status = believed.find((status) => status.policy === policy.id);
      const rejected = status?.pods.flatMap(({ resources }) => resources.filter(({ state }) => state === "rejected"));
      const facts = [
        ...rejectionFacts(policy, rejected ?? [], live.proxies),
        ...breakGlassFacts(policy),
        ...unresolvedFacts(policy, reviewed, now),
        ...(refused.get(policy.id) ?? []),
      ];
      const findings = [...gradeAll(facts), ...reviewed];
      counts.failing += Number(findings.some(isError));
      counts.unresolved += Number(awaitsTarget(reviewed));
      counts.breakGlass += Number(breaksGlass(policy));
      reports.push({ policy, findings, status: reported.find((status) => status.policy === policy.id) });
      await world.pause?.();
    }
    const rejections = live.proxies.flatMap((proxy) => rejectionsIn(proxy, observation, believed, world)).length;
    const recordedAt = this.#recorder?.recordedAt(gateway);
    const tally = {
      ...counts,
      failingObjects: await this.#try(`find what is at fault on ${gateway}`, () =>
        this.#inTime((signal) => this.#objects.update(observation, world, () => signal)),
      ),
      rejections: live.proxies.length > 0 ? rejections : undefined,
      unreadable: live.problems.length,
      staleDrains: staleDrains(statuses),
      unmet: unmet?.length,
      lastGood: recordedAt && recordedAt / 1000,
    };
    const violations = [...reports.flatMap(({ findings }) => findings), ...(unmet ?? [])].filter(isViolation);
    return { tally, reports, violations, at: now };
  }

  /** A proxy that once refused an update, and has yet to get a new patch, looks for a moment as if it refused that too. */
  #believesRejections(observation: Observation, world: World): boolean {
    return (
      !proxiesMayLag(observation.gateway, world) ||
      Boolean(this.#outcomes.get(observation.gateway)?.tally.rejections) ||
      observation.proxies.some((proxy) => provenIn(proxy, observation, world).length > 0)
    );
  }

  async #review(policy: Policy, { lookup }: Observation, world: World): Promise<readonly Finding[]> {
    const inDoubt = "reason" in lookup || (lookup.kind === "found" && lookup.base.caveat) || world.staleness;
    const earlier = this.#judged.get(policy.id);
    const held = earlier && world.now - earlier.sureAt < holdMilliseconds;
    if (inDoubt && held && equal(earlier.policy.object.spec, policy.object.spec)) return earlier.reviewed;
    const { findings } = await this.#inTime((signal) => reviewStored(policy.object, world, signal));
    this.#judged.set(policy.id, { policy, reviewed: findings, sureAt: inDoubt ? -Infinity : world.now });
    return findings;
  }

  /** These can name any tenant's listeners, and need no policy to be there, so they go to the operator's log. */
  async #unmet(gateway: GatewayId, world: World): Promise<Finding[]> {
    const unmet = await this.#inTime((signal) => unmetRequirements(gateway, world, signal));
    const lacks = unmet.map(explain);
    const known = this.#lacks.get(gateway);
    for (const lack of lacks) if (!known?.includes(lack)) this.options.log.warn({ gateway }, lack);
    if (lacks.length > 0) this.#lacks.set(gateway, lacks);
    else this.#lacks.delete(gateway);
    return unmet;
  }

  /** Brings opted-in merges up to date, and gives what to say of each policy whose update was refused. */
  async #reexpand(gateway: GatewayId, world: World): Promise<Map<string, Fact[]>> {
    const { api, log } = this.options;
    const refused = new Map<string, Fact[]>();
    if (!api) return refused;
    const changes = await this.#try(`expand the merges on ${gateway}`, () =>
      this.#inTime((signal) => reexpansionsOn(gateway, world, signal)),
    );
    for (const change of changes ?? []) {
      const { namespace, name } = change.before.metadata;
      const policy = nameOf(change.before);
      await this.#try(`expand the merges of ${policy}`, async () => {
        try {
          const stored = await api.patch(patchPolicies, namespace, name, reexpansionPatch(change));
          if (equal(stored.spec, change.before.spec)) throw new Error("the mutating webhook left the policy as it was");
          log.info({ policy }, "expanded the policy's merges again");
        } catch (error) {
          if (hasStatus(error, 403)) refused.set(policy, [refusedExpansionFact(clip(messageOf(error), 600))]);
          // The policy has changed or gone, which starts another pass.
          else if (!hasStatus(error, 409) && !hasStatus(error, 404)) throw error;
        }
      });
    }
    return refused;
  }

  #inTime<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    return withTimeout(stepMilliseconds, this.signal, work);
  }

  /** Does nothing once the term is over: what was read under an aborted signal is not fit to write. */
  async #try<T>(what: string, work: () => Promise<T> | undefined): Promise<T | undefined> {
    try {
      return this.signal.aborted ? undefined : await work();
    } catch (error) {
      this.#failures.current.push(what);
      if (!this.#failures.earlier.has(what))
        this.options.log.warn({ reason: messageOf(error) }, `the audit cannot ${what}`);
      return undefined;
    }
  }
}

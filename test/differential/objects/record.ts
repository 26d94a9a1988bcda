import { keyOf } from "../../../src/kube/object.js";
import type { Release } from "../../../src/release/release.js";
import type { RealEnvoy } from "../../../src/review/ports.js";
import { stopAll } from "../../e2e/stack/index.js";
import { startProxy } from "../real/proxy.js";
import { changesOf, type Served } from "../real/xds.js";
import { replaceable } from "../record.js";
import { Refused, startCluster, unmarked, withoutProbe, withProbe, type Cluster, type Observation } from "./cluster.js";
import { candidates } from "./generate.js";
import type { Outcome, Recording, Scenario } from "./recording.js";
import { worldObjects } from "./world.js";

export interface Run {
  readonly release: Release;
  readonly envoy?: RealEnvoy;
  readonly progress: (text: string) => void;
}

/** What Envoy Gateway made of the stored objects, without and with a change. */
export interface Observed {
  readonly before: Observation;
  readonly after: Observation;
  /** The change names a Secret that is not stored. */
  readonly lacksSecret?: boolean;
}

const isSame = (served: Served, base: Served | undefined) =>
  base !== undefined &&
  changesOf(served, base).every(
    ({ type, name, resource }) => unmarked(resource) === unmarked(base.get(`${type} ${name}`)?.json),
  );

/**
 * Offers each observed config to a real Envoy that runs `base`. The controller is stopped first, since it holds ports
 * that Gateways like to use.
 */
export async function withEnvoy(
  scenarios: readonly Scenario<Observed>[],
  { bootstrap, files }: Cluster["pod"],
  base: Served,
  { release, progress }: Run,
) {
  await stopAll();
  const proxy = await replaceable(() => startProxy(release.schema, bootstrap, base, files));
  const failures = new Map<Served, Outcome | undefined>([[base, undefined]]);

  async function failureOf(observation: Observation): Promise<Outcome | undefined> {
    if ("stopped" in observation) return { kind: "gateway-stops", reason: observation.stopped };
    for (const served of observation.served.values()) {
      if (!failures.has(served)) {
        const outcome = await proxy.test(served);
        failures.set(served, outcome.kind === "applied" ? undefined : outcome);
      }
      if (failures.get(served)) return failures.get(served);
    }
    return undefined;
  }

  async function outcomeOf({ before, after, lacksSecret }: Observed): Promise<Outcome> {
    const harmless = (kind: Outcome["kind"]): Outcome => ({ kind: lacksSecret ? "lacks-secret" : kind });
    const isUnchanged =
      "served" in before &&
      "served" in after &&
      [...after.served].every(([gateway, served]) => isSame(served, before.served.get(gateway)));
    if (isUnchanged) return harmless("same-config");
    const failure = await failureOf(after);
    if (!failure) return harmless("loads");
    return (await failureOf(before)) ? { kind: "failed-before", reason: failure.reason } : failure;
  }

  const recorded: Scenario[] = [];
  for (const { stored, cases } of scenarios) {
    recorded.push({ stored, cases: [] });
    for (const observed of cases) {
      recorded.at(-1)!.cases.push({ ...observed, real: await outcomeOf(observed.real) });
      progress("Envoy");
    }
  }
  await proxy.stop();
  return recorded;
}

/** Makes the first of the candidates that the API server takes and that changes anything. */
async function makeChange(cluster: Cluster, key: string, specSchemas: Map<string, object>) {
  const changeable = cluster
    .objects()
    .filter(({ metadata }) => !["probe", "spare"].includes(metadata.name))
    .map((object) => (object.kind === "Gateway" ? withoutProbe(object) : object))
    .sort((a, b) => a.metadata.name.localeCompare(b.metadata.name));
  const probed = (object) => (object?.kind === "Gateway" ? withProbe(object) : object);
  for (const candidate of candidates(key, changeable, specSchemas)) {
    const [before, written, { about }] = [probed(candidate.before), probed(candidate.after), candidate];
    try {
      const after = written ? await cluster.put(written) : await cluster.remove(before);
      if (unmarked([before?.spec, before?.data]) !== unmarked([after?.spec, after?.data]))
        return { about, change: { before, after } };
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
    }
  }
}

/** Generates the changes of these numbers to one world, and records what the real Envoy Gateway and Envoy do with each. */
export async function recordGenerated(
  run: Run,
  seed: number,
  numbers: readonly number[],
  { patient = false } = {},
): Promise<Recording> {
  try {
    const objects = worldObjects().map((object) => (object.kind === "Gateway" ? withProbe(object) : object));
    const cluster = await startCluster(run.release, objects);
    const specSchemas = await cluster.specSchemas();
    const before = await cluster.observe();
    if ("stopped" in before) throw new Error(`the unchanged world is not served: ${before.stopped}`);
    const [base] = before.served.values();
    await cluster.refreshGateways();
    await cluster.stepDown();

    const scenarios: Scenario<Observed>[] = [{ stored: cluster.objects(), cases: [] }];
    for (const number of numbers) {
      const { about, change } = (await makeChange(cluster, `${seed} ${number}`, specSchemas))!;
      const unreadable = patient ? await cluster.watchFailure() : undefined;
      const real = {
        before,
        after: unreadable ?? (await cluster.observe(base)),
        lacksSecret: cluster.lacksSecret(change.after),
      };
      scenarios.at(-1)!.cases.push({ name: String(number), about, change, real });
      const restored = await (change.before ? cluster.put(change.before) : cluster.remove(change.after));
      if (unreadable) await cluster.restart();
      // What was deleted comes back with another age, which breaks ties.
      if (!change.after) {
        const others = scenarios.at(-1)!.stored.filter((object) => keyOf(object) !== keyOf(restored));
        scenarios.push({ stored: [...others, restored], cases: [] });
      }
      run.progress("Envoy Gateway");
    }
    const recorded = await withEnvoy(scenarios, cluster.pod, base, run);
    return { version: 1, release: run.release.version, source: `seed ${seed}`, scenarios: recorded };
  } finally {
    await stopAll();
  }
}

import { explain, isError } from "../../../src/findings/finding.js";
import { keyOf } from "../../../src/kube/object.js";
import { release } from "../../twin/real-twin.js";
import { Random } from "../generate/random.js";
import { guardrail, locked, operator, startCluster, startOf, tenants, userOf, type Layout } from "./cluster.js";
import { serve, servedOf, startServers } from "./envoy.js";
import { platformAddition, protections } from "./platform.js";
import { breaches, probe } from "./probes.js";
import { tenantObject } from "./steps.js";

const names = Object.keys(protections);

/** A tenant may give an object of its own the name of a protection that the platform has not stored. */
const isPlatforms = ({ metadata }) =>
  metadata.namespace === "platform" || metadata.annotations?.["patchwarden.dev/locked"];

const asStoredByOperator = (policy) => (tenants.includes(policy.metadata.namespace) ? locked(policy) : policy);

/** Runs the seed's sequences from number `first` on. `spec` changes the guardrail, to show that the judge can fail. */
export async function runSequences({ seed, sequences, steps, first = 0, spec = {}, onStep = (_step) => {} }) {
  const cluster = await startCluster(await startServers());
  const result = {
    admitted: 0,
    denied: 0,
    madeWay: 0,
    codes: {} as Record<string, number>,
    breaches: [] as string[],
    heldUp: [] as string[],
  };
  const protectionsNow = () =>
    names.filter((name) => cluster.all().some((each) => each.metadata.name === name && isPlatforms(each)));
  let [envoy, running] = [undefined, undefined];

  /** Has Envoy serve what is stored. Gives why it does not, or else whether that is news. */
  async function publish() {
    const [old, config] = [running, await cluster.config()];
    running = config;
    if (old && config.changesSince(old).length === 0) return { isNew: false };
    envoy ??= await serve(config, release.schema);
    return { isNew: true, failure: await envoy.switchTo(servedOf(config, release.schema)) };
  }

  function platformStep(random: Random, layout: Layout) {
    if (random.chance(0.3)) return { applied: platformAddition(layout, random) };
    const name = random.pick(names);
    const stored = cluster.all().filter(({ metadata }) => metadata.name === name);
    return stored.length > 0 ? { removed: stored } : { applied: protections[name](layout, random) };
  }

  function tenantStep(author) {
    const own = cluster.all().filter(({ metadata }) => metadata.namespace === author.own);
    return own.length > 0 && author.random.chance(0.15)
      ? { removed: [author.random.pick(own)] }
      : { applied: [tenantObject(author)] };
  }

  async function runSequence(index: number) {
    const random = new Random(`tenants ${seed} ${index}`);
    const layout = random.pick<Layout>(["attached", "merged"]);
    const standing = names.filter(() => random.chance(0.6)).flatMap((name) => protections[name](layout, random));
    cluster.reset([...startOf(layout), guardrail(spec), ...standing.map(asStoredByOperator)]);
    await publish();
    let seen = await probe();
    for (let count = 0; count < steps; count++) {
      const [own, other] = random.chance(0.5) ? tenants : tenants.toReversed();
      const byPlatform = random.chance(0.15);
      const { applied = [], removed = [] } = byPlatform
        ? platformStep(random, layout)
        : tenantStep({ random, layout, own, other });
      const [author, standingBefore] = [cluster.as(byPlatform ? operator : userOf(own)), protectionsNow()];
      const verdicts = [];
      for (const object of applied) verdicts.push(...(await author.apply(object)));
      for (const object of removed) verdicts.push(...(await author.remove(object)));
      const errors = verdicts.flatMap(({ findings }) => findings.filter(isError));
      const what = `${index}.${count} ${layout}: ${byPlatform ? "the platform" : own} ${applied.length > 0 ? "applies" : "deletes"} ${[...applied, ...removed].map(keyOf).join(", ")}`;
      const { isNew, failure } = await publish();
      const now = isNew && !failure ? await probe() : seen;
      const found = failure ? [failure.reason] : byPlatform ? [] : breaches(seen, now, own, other, standingBefore);
      seen = now;
      if (byPlatform && errors.length > 0) result.heldUp.push(`${what}: ${explain(errors[0])}`);
      if (!byPlatform) result[errors.length > 0 ? "denied" : "admitted"]++;
      if (verdicts.some(({ allowed, suspensions }) => allowed && suspensions.length > 0)) result.madeWay++;
      for (const code of new Set(errors.map((error) => error.code))) result.codes[code] = (result.codes[code] ?? 0) + 1;
      if (found.length > 0) result.breaches.push(`${what}: ${found[0]}`);
      onStep({ what, applied, errors: errors.map(explain), found, index });
      if (!failure) continue;
      await envoy.stop();
      [envoy, running] = [undefined, undefined];
      return;
    }
  }

  for (let index = first; index < first + sequences; index++) await runSequence(index);
  await envoy?.stop();
  return result;
}

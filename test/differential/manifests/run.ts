import { loadRelease } from "../../../src/adapters/files/releases.js";
import { kindInfo } from "../../../src/kube/kinds.js";
import { refusalsOf } from "../../../src/release/validation/index.js";
import { installCrds, startApiServer } from "../../e2e/stack/index.js";
import { gatewayVersion } from "../../e2e/stack/tools.js";
import { Random } from "../generate/random.js";
import { upstreamObjects } from "./corpus.js";
import { mutate } from "./mutate.js";

/** Puts every `step`th of upstream's objects, and `count` edits of the valid ones, to a real API server as dry runs. */
export async function runManifests({ seed = 1, count = 3000, step = 1 }) {
  const { crds } = loadRelease(gatewayVersion);
  const upstream = upstreamObjects(crds).filter((_, index) => index % step === 0);
  const api = await startApiServer({ keepAlive: true });
  await installCrds(api);
  const tally = { upstream: upstream.length, accepted: 0, refused: 0, byRule: 0, unchecked: 0, wrong: [] };

  async function compare(object) {
    const { plural, namespaced } = kindInfo(object);
    const path = `/apis/${object.apiVersion}${namespaced ? "/namespaces/default" : ""}/${plural}`;
    const real = await api.call("POST", `${path}?dryRun=All&fieldValidation=Strict`, object).then(
      () => undefined,
      (error: Error) => (/: (400|422) /.test(error.message) ? error.message : Promise.reject(error)),
    );
    const all = refusalsOf(object, undefined, crds);
    const ours = all.filter(({ sort }) => sort !== "unchecked");
    tally[real ? "refused" : "accepted"]++;
    if (all.length > ours.length) tally.unchecked++;
    if (ours.length > 0 && ours.every(({ cause }) => cause.includes("the rule "))) tally.byRule++;
    if (ours.length > 0 !== Boolean(real)) tally.wrong.push({ object, real, ours });
    return !real;
  }

  const valid = new Map<string, object[]>();
  for (const object of upstream)
    if (await compare(object)) valid.set(object.kind, [...(valid.get(object.kind) ?? []), object]);
  for (let index = 0; index < count; index++) {
    const random = new Random(`${seed} ${index}`);
    const objects = random.weighted([...valid.values()].map((each) => [Math.sqrt(each.length), each] as const));
    const object = mutate(random.pick(objects), crds, random);
    // Later edits build on this one, and so reach fields that upstream's objects lack.
    if (await compare(object)) objects.push(object);
  }
  return tally;
}

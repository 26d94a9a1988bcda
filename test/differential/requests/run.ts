import { openSandbox } from "../../../src/adapters/envoy/sandbox.js";
import { policyOf } from "../../../src/patch/policy.js";
import { replay } from "../../../src/patch/replay.js";
import { withCrdDefaults } from "../../../src/release/crds.js";
import { follow } from "../../../src/traffic/request/follow.js";
import { entriesOf } from "../../../src/traffic/table/entries.js";
import { hostsOf } from "../../../src/traffic/walk.js";
import type { Snapshot } from "../../../src/xds/snapshot.js";
import { tool } from "../../e2e/stack/index.js";
import { policy } from "../../support/policies.js";
import { configOf, controllerWith } from "../../twin/objects.js";
import { realTwin, release } from "../../twin/real-twin.js";
import { Random } from "../generate/random.js";
import { disagreements, givesAnswer } from "./judge.js";
import { fixedObjects, generateObjects } from "./objects.js";
import { client } from "./observe.js";
import { generatePatch } from "./patches.js";
import { generateRequest } from "./requests.js";

const { schema, crds } = release;

function patched(base: Snapshot, random: Random) {
  let config = base;
  for (let left = random.below(12); left > 0; left--) {
    const patch = generatePatch(random, config);
    if (patch) config = replay(config, [policyOf(policy(patch))], schema).config;
  }
  return config;
}

/** Envoy Gateway does that for a hostname that two listeners of one port take, and Envoy refuses it. */
function repeatsDomain(table) {
  const domains = hostsOf(table).flatMap((host) => host.domains);
  return new Set(domains).size < domains.length;
}

/** Sends `requests` requests through each of the seed's configs, from number `first` on. */
export async function runRequests({
  seed,
  configs,
  requests,
  first = 0,
  onConfig = (_config, _index) => {},
  onWrong = (_wrong) => {},
}) {
  const controller = controllerWith({ extensionApis: { enableLua: true } });
  const twin = await realTwin(fixedObjects, { controller: () => controller });
  const sandbox = await openSandbox(tool("envoy"));
  const result = {
    configs: 0,
    requests: 0,
    answered: 0,
    wrong: [],
    seen: {} as Record<string, number>,
  };

  async function translate(random: Random) {
    const changes = generateObjects(random).map((object) => ({
      after: withCrdDefaults(object, crds, { prune: true }),
    }));
    const base = configOf((await twin.whatIf(changes)).after);
    return base.all("RouteConfiguration").some(repeatsDomain) ? translate(random) : base;
  }

  for (let index = first; index < first + configs; index++) {
    const random = new Random(`requests ${seed} ${index}`);
    const config = patched(await translate(random), random);
    onConfig(config, index);
    const { observe, close } = await client(sandbox, config, schema);
    for (let count = 0; count < requests; count++) {
      const request = generateRequest(random, entriesOf(config, schema));
      const passage = follow(request, config, schema);
      result.requests++;
      if (!givesAnswer(passage)) continue;
      result.answered++;
      const { outcome, protections } = passage;
      for (const key of new Set([
        `${outcome.kind} ${outcome.status ?? ""}`.trim(),
        ...protections.map(({ kind }) => kind),
      ]))
        result.seen[key] = (result.seen[key] ?? 0) + 1;
      const real = await observe(request).catch(async (cause) => {
        await close();
        throw new Error(`config ${index}: ${cause.message}`, { cause });
      });
      const found = disagreements(request, passage, real, config);
      if (found.length === 0) continue;
      result.wrong.push({ config: index, request, found, details: real.answer?.["x-details"] });
      onWrong(result.wrong.at(-1));
    }
    await close();
    result.configs++;
  }
  return result;
}

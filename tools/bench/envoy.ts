import { readFileSync } from "node:fs";
import { runDirectly } from "../../src/adapters/envoy/run.js";
import { realEnvoy } from "../../src/adapters/envoy/validate.js";
import { review } from "../../src/review/review.js";
import { tool } from "../../test/e2e/stack/index.js";
import { cluster, clusters, manager, route } from "../../test/envoy/world.js";
import { worldOf } from "../../test/support/corpus.js";
import { baseOf, everyRoute, oneOperation, range, saved, surroundings } from "./gateway.js";
import { percentile } from "./load.js";
import { printTable } from "./table.js";
import { cpuSecondsOf } from "./usage.js";

const rounds = 30;
const { signal } = new AbortController();

const smallConfig = JSON.stringify({
  static_resources: { listeners: [manager({ route_config: route({}) })], clusters: [...clusters, cluster()] },
});

/** What Envoy Gateway makes of one route, repeated. On a busy machine, translating 10,000 outlasts the twin's timeout. */
async function dumpOf(routes: number) {
  const copies = (item) => {
    const text = JSON.stringify(item);
    return /\br0\b/.test(text) ? range(routes, (index) => JSON.parse(text.replace(/\br0\b/g, `r${index}`))) : [item];
  };
  const lists = ["routes", "dynamic_active_clusters", "dynamic_endpoint_configs"];
  const dump = JSON.parse(readFileSync(await baseOf(1), "utf8"), (key, value) =>
    lists.includes(key) ? value.flatMap(copies) : value,
  );
  return saved("dump.json", JSON.stringify(dump));
}

/** The median time and the mean CPU time of each task, in ms. They take turns, so that they meet the same load. */
async function inTurns(tasks: ((round: number) => Promise<unknown>)[]) {
  const samples = tasks.map(() => ({ times: [] as number[], cpu: 0 }));
  for (let round = -3; round < rounds; round++)
    for (const [index, task] of tasks.entries()) {
      const [start, cpu] = [performance.now(), cpuSecondsOf(process.pid, { withChildren: true })];
      await task(round + 3);
      if (round < 0) continue;
      samples[index].times.push(performance.now() - start);
      samples[index].cpu += cpuSecondsOf(process.pid, { withChildren: true }) - cpu;
    }
  return samples.map(({ times, cpu }) => ({ ms: percentile(times, 0.5), cpuMs: (cpu * 1000) / rounds }));
}

export async function askingEnvoy() {
  const bare = realEnvoy(runDirectly(tool("envoy")));
  const rows = [];
  for (const routes of [2, 10_000]) {
    const dump = [await dumpOf(routes)];
    const resources = [saved("stored.yaml", surroundings)];
    const world = await worldOf({ base: dump, configDump: dump, resources, envoy: tool("envoy") });
    const policies = { "One operation": (serial) => oneOperation(serial, routes), "Every route": everyRoute };
    for (const [name, make] of Object.entries(policies)) {
      let runs = 0;
      const envoy = { ...world.envoy, validate: (...args) => (runs++, world.envoy.validate(...args)) };
      const reviewOf = async (serial: number, envoy) => {
        const { allowed, findings } = await review({ change: { after: make(serial) } }, { ...world, envoy }, signal);
        if (!allowed || findings.some(({ code }) => code === "PW840")) throw new Error(JSON.stringify(findings));
      };
      const [alone, asking, validate] = await inTurns([
        (round) => reviewOf(round + 3000, undefined),
        (round) => reviewOf(round, envoy),
        async () => {
          const answer = await bare.validate(smallConfig, signal);
          if (answer.kind !== "loads") throw new Error(JSON.stringify(answer));
        },
      ]);
      rows.push({
        Routes: routes,
        Policy: name,
        "Runs a review": runs / (rounds + 3),
        "Added, ms": asking.ms - alone.ms,
        "Bare, ms": validate.ms,
        "Times bare": (asking.ms - alone.ms) / validate.ms,
        "Added CPU, ms": asking.cpuMs - alone.cpuMs,
        "Bare CPU, ms": validate.cpuMs,
        "Times bare CPU": (asking.cpuMs - alone.cpuMs) / validate.cpuMs,
      });
    }
  }
  printTable("Asking Envoy, against one bare validate run of a small config", rows);
}

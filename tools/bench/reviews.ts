import { run, succeeded, tool } from "../../test/e2e/stack/index.js";
import { everyRoute, manifests, oneOperation, saved, sourcesOf } from "./gateway.js";
import { load, percentile, sideBySide } from "./load.js";
import { startFloor, startOpa, startPatchwarden } from "./servers.js";
import { printTable } from "./table.js";

export async function throughput({ builds }) {
  const make = (routes: number) => (serial: number) => oneOperation(serial, routes);
  const contenders = [
    { name: "Floor", target: await startFloor(), make: make(2) },
    { name: "OPA", target: await startOpa(), make: make(2) },
  ];
  for (const routes of [2, 1000, 10_000]) {
    for (const policies of [0, 100]) {
      const sources = await sourcesOf(routes, policies);
      for (const [build, main] of builds) {
        const name = `${routes.toLocaleString("en-US")} routes, ${policies} stored policies${main ? `, ${build} build` : ""}`;
        contenders.push({ name, target: await startPatchwarden(sources, main), make: make(routes) });
      }
    }
  }
  const results = await sideBySide(contenders);
  const [floor] = results;
  printTable(
    "One-operation policies, 8 clients",
    results.map(({ perSecond, p50, p99 }, index) => ({
      Server: contenders[index].name,
      "Reviews/s": perSecond,
      "Share of floor": perSecond / floor.perSecond,
      "p50, ms": p50,
      "p99, ms": p99,
      "p99 over floor's": p99 / floor.p99,
    })),
  );
  await Promise.all(contenders.map(({ target }) => target.stop?.()));
}

/** The median time of one client's reviews, once the server is warm. */
async function latency(routes: number, make) {
  const target = await startPatchwarden(await sourcesOf(routes, 0));
  await load(target, make, { clients: 1, seconds: 3 });
  const { latencies } = await load(target, make, { clients: 1, seconds: 4 });
  await target.stop();
  return percentile(latencies, 0.5);
}

export async function selectors() {
  const rows = [];
  for (const routes of [100, 1000, 10_000]) {
    const ms = await latency(routes, everyRoute);
    rows.push({ Matches: routes, "Median, ms": ms, "µs a match": (ms * 1000) / routes });
  }
  printTable("A JSONPath over all routes, 1 client", rows);
}

async function timed(runs: number, command: () => Promise<{ code: number | null; stderr: string }>) {
  const times = [];
  while (times.length < runs) {
    const start = performance.now();
    succeeded(await command());
    times.push(performance.now() - start);
  }
  return percentile(times, 0.5);
}

export async function egctl() {
  const [objects, policy] = [manifests(100), oneOperation(2, 100)];
  const all = saved("input.yaml", [...objects, policy]);
  const translate = [tool("egctl"), "x", "translate", "--from", "gateway-api", "--to", "xds", "-f", all];
  const times = {
    "`egctl x translate`": await timed(3, () => run(translate)),
    "`serve`, one client": await latency(100, (serial) => oneOperation(serial, 100)),
  };
  const [baseline] = Object.values(times);
  printTable(
    "One policy on 100 routes",
    Object.entries(times).map(([name, ms]) => ({ Command: name, "Median, ms": ms, "Times faster": baseline / ms })),
  );
}

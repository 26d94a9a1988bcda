import { gatewayClass, httpGateway, httpRoute, namespace, patchPolicy } from "../../test/e2e/stack/index.js";
import { range, service } from "./gateway.js";
import { printTable } from "./table.js";
import { startTwinned } from "./twinned.js";

const routeOn = (gateway: number, name: string, prefix: string) =>
  httpRoute("bench", name, { gateway: `g${gateway}`, service: "web", prefix });

const [proxy, sharedClass] = gatewayClass("eg", {});

/** Gateways of one class and one EnvoyProxy, each with a route and a patch. */
const manyGateways = (count: number) => [
  ...[namespace("bench"), proxy, sharedClass, service],
  ...range(count, (index) => {
    const patch = { type: "Listener", name: `bench/g${index}/http`, op: "add", path: "/stat_prefix", value: "bench" };
    return [
      httpGateway("bench", `g${index}`),
      routeOn(index, `r${index}`, "/"),
      patchPolicy("bench", `p${index}`, `g${index}`, [patch]),
    ];
  }).flat(),
];

export async function gatewayChanges({ builds }) {
  const [bursts, proxies] = [[], []];
  for (const [Build, main] of builds) {
    const server = await startTwinned(manyGateways(300), main);
    const burst = await server.measure(() =>
      Promise.all(range(200, (index) => server.review(routeOn(index, `new-${index}`, "/new")))),
    );
    bursts.push({
      Build,
      Verified: burst.result.filter(({ verified }) => verified).length,
      "Slowest, ms": Math.max(...burst.result.map(({ ms }) => ms)),
      ...burst.cost,
    });

    const changed = { ...proxy, spec: { telemetry: { accessLog: { disable: true } } } };
    const { result, cost } = await server.measure(() => server.review(changed, proxy));
    const outcome = result.verified ? "all verified" : result.status === 200 ? "partly unverified" : result.status;
    proxies.push({ Build, Answer: String(outcome), "Review, ms": result.ms, ...cost });
    await server.stop();
  }
  printTable("200 route changes at once, each on another of 300 gateways", bursts);
  printTable("A change to an EnvoyProxy that 300 Gateways use", proxies);
}

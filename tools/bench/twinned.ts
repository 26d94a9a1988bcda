import { setTimeout as sleep } from "node:timers/promises";
import { request, startWebhook, tool } from "../../test/e2e/stack/index.js";
import { descendantsOf } from "../../test/twin/processes.js";
import { saved } from "./gateway.js";
import { admissionReview } from "./load.js";
import { cpuSecondsOf } from "./usage.js";

/** A webhook with a twin over these objects, once every base is ready. `main` is the script of another build. */
export async function startTwinned(objects: object[], main?: string) {
  const sources = ["--envoy-gateway", tool("envoy-gateway"), "--resources", saved("all.yaml", objects)];
  const webhook = await startWebhook(sources, { main });
  const metric = async (name: string) =>
    Number(new RegExp(`^patchwarden_twin_${name} (.*)`, "m").exec((await webhook.get("/metrics")).body)[1]);
  await webhook.until(async () => (await metric("rounds_total")) > 0 && (await metric("stale_bases")) === 0);
  for (let rounds = 0; rounds !== (rounds = await metric("rounds_total"));) await sleep(3000);

  const twinPids = descendantsOf(webhook.pid).map(({ pid }) => pid);
  const totals = async () => ({
    Rounds: await metric("rounds_total"),
    "Webhook CPU, ms": cpuSecondsOf(webhook.pid) * 1000,
    "Twin CPU, ms": twinPids.reduce((sum, pid) => sum + cpuSecondsOf(pid) * 1000, 0),
  });

  let serial = 0;
  return {
    stop: webhook.stop,
    metric,

    /** A dry run, so that each is judged against the same stored objects. */
    async review(object, old = undefined) {
      const start = performance.now();
      const { status, body } = await request(`${webhook.url}/validate?timeout=10s`, {
        method: "POST",
        ca: webhook.ca(),
        headers: { "content-type": "application/json" },
        body: JSON.stringify(admissionReview(object, ++serial, { old, dryRun: true })),
      });
      const codes: string = status === 200 ? (JSON.parse(body).response.auditAnnotations.codes ?? "") : "";
      return { ms: performance.now() - start, status, codes, verified: status === 200 && !codes.includes("PW8") };
    },

    /** What `work` costs, divided by `count`. The twin goes on for a moment after its answer. */
    async measure<T>(work: () => Promise<T>, count = 1) {
      const before = await totals();
      const result = await work();
      await sleep(1000);
      const cost = Object.entries(await totals()).map(([name, total]) => [name, (total - before[name]) / count]);
      return { result, cost: Object.fromEntries(cost) };
    },
  };
}

import { Agent } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "yaml";
import type { Schema } from "../../../src/xds/schema.js";
import { withFiles } from "../../e2e/stack/container.js";
import { eventually, launch, request, tool, type ApiServer } from "../../e2e/stack/index.js";
import type { Outcome } from "../recording.js";
import { Relay } from "./relay.js";
import { changesOf, type Served } from "./xds.js";

/** Envoy's default initial_fetch_timeout is 15 s. Generated config sources give up sooner, or never. */
const usualWarmingLimit = Number(process.env.PATCHWARDEN_WARMING_LIMIT_MS ?? 17_000);
const dumpLists = {
  Listener: "dynamic_listeners",
  RouteConfiguration: "dynamic_route_configs",
  Cluster: "dynamic_active_clusters",
  ClusterLoadAssignment: "dynamic_endpoint_configs",
  Secret: "dynamic_active_secrets",
};

/** The bootstrap in the Deployment that the controller made for its proxies. */
export async function proxyBootstrap(api: ApiServer, selector: string) {
  const { items } = await api.call("GET", `/apis/apps/v1/deployments?labelSelector=${selector}`);
  const { args } = items[0].spec.template.spec.containers.find(({ name }) => name === "envoy");
  return parse(args[args.indexOf("--config-yaml") + 1].replaceAll("$(ENVOY_SERVICE_ZONE)", ""));
}

function aimedAt(port: number, bootstrap) {
  const copy = structuredClone(bootstrap);
  const xds = copy.static_resources.clusters.find(({ name }) => name === "xds_cluster");
  xds.load_assignment.endpoints[0].lb_endpoints[0].endpoint.address.socket_address = {
    address: "127.0.0.1",
    port_value: port,
  };
  delete xds.transport_socket;
  return JSON.stringify(copy);
}

/** Envoy quotes a whole message before it says which constraint is broken. */
const withoutConfig = (refusal: string) =>
  refusal.replace(/goo\.gle\/debug.*: (?=Proto constraint)/s, "").slice(0, 1000);

/** A real Envoy that serves `base`, and sees none of the machine's writable files. */
export async function startProxy(
  schema: Schema,
  bootstrap,
  base: Served,
  files: Record<string, string>,
  warmingLimit = usualWarmingLimit,
) {
  const relay = new Relay(base);
  const flags = "--concurrency 1 --disable-hot-restart --drain-strategy immediate --drain-time-s 0 --log-level error";
  const identity = ["--service-cluster", "differential", "--service-node", "differential"];
  const config = aimedAt(await relay.listen(schema), bootstrap);
  const program = launch(
    "Envoy",
    withFiles(files, [tool("envoy"), ...flags.split(" "), ...identity, "--config-yaml", config]),
  );
  const agent = new Agent({ keepAlive: true });
  const admin = (path: string) => request(`http://127.0.0.1:19000${path}`, { agent });

  async function stats() {
    const { body } = await admin("/stats?filter=^(listener|cluster)_manager");
    const values = Object.fromEntries(body.split("\n").map((line) => line.split(": ")));
    const of = (name: string) => Number(values[`listener_manager.${name}`]);
    return {
      warming: of("total_listeners_warming") + Number(values["cluster_manager.warming_clusters"]),
      draining: of("total_listeners_draining") + of("total_filter_chains_draining"),
      active: of("total_listeners_active"),
      inPlace: of("listener_in_place_updated"),
      replaced: of("listener_modified") + of("listener_removed") - of("listener_in_place_updated"),
      failed: of("listener_create_failure"),
    };
  }

  /** Polls until `done`, for at most the warming limit. */
  async function settle(done: (now: Awaited<ReturnType<typeof stats>>) => boolean) {
    const deadline = Date.now() + warmingLimit;
    for (let pause = 2; ; pause *= 2) {
      const late = Date.now() > deadline;
      await relay.refusals();
      const now = await stats();
      if (late || done(now)) return { ...now, refusals: await relay.refusals() };
      await sleep(Math.min(pause, 200));
    }
  }

  async function dumpError(served: Served) {
    for (const type of new Set(changesOf(served, base).map(({ type }) => type))) {
      const { body } = await admin(`/config_dump?include_eds&resource=${dumpLists[type]}`);
      if (!body.startsWith("{")) return body;
    }
    return undefined;
  }

  await program.until(async () => (await admin("/ready")).status === 200);
  let before = await settle(({ warming }) => warming === 0);
  if (before.refusals.length > 0) throw new Error(`Envoy refuses the unpatched config: ${before.refusals}`);

  /** An Envoy that has exited or hangs answers nothing, so every wait races against that. */
  async function whileRunning<T>(work: Promise<T>): Promise<T | undefined> {
    let finished = false;
    const timeout = 10_000 + 3 * warmingLimit;
    const exit = eventually(() => finished || !program.running(), { interval: 100, timeout }).then(
      () => undefined,
      () => program.stop().then(() => undefined),
    );
    return Promise.race([work.catch(() => exit), exit]).finally(() => (finished = true));
  }

  async function failure(served: Served): Promise<Outcome | undefined> {
    relay.publish(served);
    const now = await settle(({ warming }) => warming === 0);
    if (now.refusals.length > 0) return { kind: "envoy-rejects", reason: now.refusals.map(withoutConfig).join("; ") };
    if (now.failed > before.failed) return { kind: "envoy-rejects", reason: "a worker could not add the listener" };
    return now.warming > 0 ? { kind: "envoy-stalls", reason: "a listener or cluster stays warming" } : undefined;
  }

  /** What a restarted proxy would meet: this one first has to give up every resource. */
  async function failureFromNothing(served: Served): Promise<Outcome | undefined> {
    relay.publish(new Map());
    const empty = await settle(({ warming, draining }) => warming + draining === 0);
    const clustersFirst = new Map([...served].filter(([, { type }]) => type !== "Listener"));
    const failed = (await failure(clustersFirst)) ?? (await failure(served));
    if (failed) return { ...failed, reason: `after a restart, ${failed.reason}` };
    const listeners = [...served.values()].filter(({ type }) => type === "Listener").length;
    if ((await stats()).active === empty.active + listeners) return undefined;
    return { kind: "envoy-rejects", reason: "Envoy acknowledges a listener and does not create it" };
  }

  async function observe(served: Served): Promise<Outcome> {
    const failed = await failure(served);
    if (failed) return failed;
    const [now, reason] = [await stats(), await dumpError(served)];
    if (reason !== undefined) return { kind: "breaks-config-dump", reason };
    const applied = { replaced: now.replaced - before.replaced, inPlace: now.inPlace - before.inPlace };
    // A running proxy keeps what is withdrawn, and the old copy of a listener whose update it passes over.
    return (await failureFromNothing(served)) ?? { kind: "applied", ...applied };
  }

  async function restore() {
    relay.publish(base);
    const { failed } = before;
    before = await settle(({ warming, draining }) => warming + draining === 0);
    return before.warming + before.draining + before.refusals.length === 0 && before.failed === failed;
  }

  const lastWords = () =>
    /^.*(?:panic|assert|terminate|Caught).*$/im.exec(program.output())?.[0] ?? "Envoy exited or hung";
  return {
    bootstrapDump: async () => JSON.parse((await admin("/config_dump")).body).configs[0],
    offer: async (served: Served): Promise<Outcome> =>
      (await whileRunning(observe(served))) ?? { kind: "envoy-crashes", reason: lastWords() },
    /** Serves this from now on, and gives why Envoy does not take it, if it does not. */
    async switchTo(served: Served): Promise<Outcome | undefined> {
      const taken = await whileRunning(failure(served).then((outcome) => ({ outcome })));
      return taken ? taken.outcome : { kind: "envoy-crashes", reason: lastWords() };
    },
    /** Goes back to `base`, and says whether the proxy is fit for another case. */
    reset: async () => program.running() && (await whileRunning(restore())) === true,
    async stop() {
      await program.stop();
      agent.destroy();
      relay.close();
    },
  };
}

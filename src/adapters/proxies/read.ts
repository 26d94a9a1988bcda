import { text } from "node:stream/consumers";
import { pauser } from "../../lib/deadline.js";
import { countersOf, countsDrains } from "../../xds/counters.js";
import { readDump, type ConfigDump } from "../../xds/dump.js";
import type { Proxy } from "../../xds/proxy.js";
import type { Schema } from "../../xds/schema.js";
import { parseStats } from "../../xds/stats.js";
import { Unreadable, type Admin, type Limits } from "./admin.js";
import { parseInPieces } from "./pieces.js";

/** Envoy keeps about a hundred stats for each cluster. Only the one that counts rejected endpoint updates is read. */
const wantedStats = /^(listener|listener_manager|cluster_manager|http|tcp|udp|sds|server)\.|\.update_rejected$/;
const statsPath = `/stats?filter=${encodeURIComponent(wantedStats.source)}`;

/** Stats of which at least one moves when an update arrives, is refused, finishes warming or finishes draining. */
const configStats = /^(listener|cluster)_manager\.|\.update_(success|rejected)$/;

const configMark = (stats: ReadonlyMap<string, number> = new Map()): string =>
  [...stats].filter(([name]) => configStats.test(name)).join();

/** `telemetry.metrics.matches` can leave out any stat, and one that is left out never moves. */
function showsEveryUpdate(proxy: Proxy): boolean {
  const { config } = proxy.dump;
  return (
    countsDrains(proxy) &&
    (["Listener", "Cluster", "RouteConfiguration"] as const).every((type) =>
      config.names(type).every((name) => {
        const { updateSuccess, updateRejected } = countersOf(proxy, type, name);
        return updateSuccess !== undefined && updateRejected !== undefined;
      }),
    )
  );
}

/** Bounds the harm of a change that no stat shows, such as one to endpoints. */
const maxDumpAgeMs = 300_000;

const isCurrent = (previous: Proxy, stats: ReadonlyMap<string, number>): boolean =>
  Date.now() - (previous.dumpedAt ?? 0) < maxDumpAgeMs &&
  configMark(stats) === configMark(previous.stats) &&
  showsEveryUpdate(previous);

export interface ReadOptions {
  readonly schema: Schema;
  readonly limits: Limits;
  /** This proxy as last read. Its dump is kept while the stats show no change to the config. */
  readonly previous?: Proxy;
  /** Any dump of the same gateway, so that replicas hold their config in memory once. */
  readonly related?: ConfigDump;
}

export async function readProxy(admin: Admin, { schema, limits, previous, related }: ReadOptions): Promise<Proxy> {
  // Stats come first: an update between the two reads then costs one more dump, and is never missed.
  const stats = parseStats(await text(admin.get(statsPath, limits)));
  const proxy = { name: admin.name, terminating: admin.terminating, drainSeconds: admin.drainSeconds, stats };
  if (previous && isCurrent(previous, stats)) return { ...proxy, dump: previous.dump, dumpedAt: previous.dumpedAt };
  const dump = await parseDump(admin.get("/config_dump?include_eds", limits), schema, previous?.dump ?? related);
  return { ...proxy, dump, dumpedAt: Date.now() };
}

/** Where a dump has its entries, each with one resource, and where a route table's entry has its routes. */
const pieceDepths = [4, 9];

async function parseDump(body: AsyncIterable<Buffer>, schema: Schema, previous?: ConfigDump): Promise<ConfigDump> {
  const notADump = (cause: unknown): Unreadable =>
    new Unreadable("its /config_dump is not an Envoy config dump", { cause });
  const json = await parseInPieces(asJson(body), pieceDepths).catch((cause: unknown) => {
    throw cause instanceof SyntaxError || cause instanceof RangeError ? notADump(cause) : cause;
  });
  return readDump(json, schema, { previous, pause: pauser() }).catch((cause: unknown) => {
    throw notADump(cause);
  });
}

/** Envoy answers with a line of plain text when its config holds a type that it cannot print. */
async function* asJson(body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const pause = pauser();
  let start: string | undefined;
  for await (const chunk of body) {
    start ??= chunk.toString("utf8", 0, 300);
    if (!start.startsWith("{")) break;
    yield chunk;
    await pause();
  }
  if (start?.startsWith("{")) return;
  throw new Unreadable("its /config_dump is not JSON, as happens when a patch adds a type that Envoy lacks", {
    cause: new Error(start),
  });
}

import { setImmediate } from "node:timers/promises";
import type { Logger } from "pino";
import type { KubeApi } from "../adapters/cluster/api.js";
import type { Cluster } from "../adapters/cluster/index.js";
import { withConfigMaps } from "../adapters/cluster/referenced.js";
import { loadDumps, readDumps, withStats } from "../adapters/files/dumps.js";
import { shippedTemplates } from "../adapters/files/templates.js";
import { InputError } from "../adapters/files/text.js";
import { basesWithoutTwin } from "../adapters/proxies/dump-bases.js";
import type { LiveProxies } from "../adapters/proxies/index.js";
import type { Twin } from "../adapters/twin/index.js";
import type { LogReader } from "../adapters/twin/process/log.js";
import type { History } from "../features/history/index.js";
import { wholeConfig } from "../findings/premises.js";
import type { GatewayId } from "../kube/gateway-id.js";
import { servedGateways } from "../kube/gateways.js";
import { subjectOf, type Change } from "../kube/object.js";
import type { WatchedStore } from "../kube/store.js";
import type { Release } from "../release/release.js";
import { influenceOf } from "../review/influence.js";
import type { BaseSource, ProxySource, World } from "../review/ports.js";
import { RecentChanges } from "../review/recent-changes.js";
import type { Proxies, Proxy } from "../xds/proxy.js";
import type { Schema } from "../xds/schema.js";
import { catchUpOn } from "./catch-up.js";
import type { Commit } from "./commit.js";
import type { FileObjects } from "./file-objects.js";
import type { SourceFlags } from "./flags.js";
import { tell } from "./notes.js";
import { releaseChooser, type ChosenRelease } from "./release.js";
import { openObjects } from "./stored-objects.js";

/** The adapters that the flags ask for, wired to the review's ports. */
export interface Sources {
  /** As of now; ask again for each review. A server's may wait for the cache until `waitUntil`. */
  world(waitUntil?: number): World;
  /** Which release the world is of, and how that is known. */
  release(): ChosenRelease;
  readonly objects: WatchedStore;
  readonly cluster?: Cluster;
  /** Set instead where the stored objects come from files. */
  readonly files?: FileObjects;
  /** What was skipped or assumed in reading them and the commit. */
  readonly notes: readonly string[];
  readonly twin?: Twin;
  readonly history?: History;
  /** The gateways of the stored objects and of the files given. */
  gateways(): GatewayId[];
  /** Like the world's proxies, but read after the call. */
  freshProxies(gateway: GatewayId, signal: AbortSignal): Promise<Proxies>;
  /** Remembers a change that was admitted for real, until the cluster shows it. */
  admitted(change: Change): void;
  close(): Promise<void>;
}

export interface SourceUse {
  /** A command has none of its own. */
  readonly log?: Logger;
  /** A server keeps every base ready and never waits long for a proxy; a command works on demand and can wait. */
  readonly serving?: boolean;
  /** Reads the log of a twin that runs as a sidecar. */
  readonly twinLog?: (cluster: Cluster) => LogReader | undefined;
  /** The command's own output says what was skipped or assumed, so standard error need not. */
  readonly reportsNotes?: boolean;
  /** What the command is about to review. Its files may stand for the stored objects too. */
  readonly commit?: Commit;
  /** The cluster, for a command that needs it for more than its sources. */
  readonly connect?: () => Promise<KubeApi>;
  /** Start from no stored objects rather than from the cluster. */
  readonly offline?: boolean;
  /** The command starts twins of its own. */
  readonly translates?: boolean;
  /** Where the history is when the source is a cluster and no flag says. */
  readonly historyNamespace?: string;
}

/** Only adapters log, so a command that reads nothing but files never loads the logger. */
const logOf = async ({ log }: SourceUse): Promise<Logger> => log ?? (await import("./log.js")).commandLog;

function announce(
  { version, source, note }: ChosenRelease,
  notes: readonly string[],
  { log, reportsNotes }: SourceUse,
): void {
  if (log) log[note ? "warn" : "info"]({ release: version, source }, note ?? "chose the release of Envoy Gateway");
  else if (note && !reportsNotes) tell(note);
  for (const each of reportsNotes ? [] : notes) (log ? log.info.bind(log) : tell)(each);
}

/** For a review that has spent its time for waiting in a queue. */
const shortestCatchUpMs = 3_000;

/** Closed in reverse order. */
type Closers = (() => Promise<void> | void)[];

export async function openSources(flags: SourceFlags, use: SourceUse = {}): Promise<Sources> {
  const closers: Closers = [];
  const close = async (): Promise<void> => {
    for (const closer of closers.splice(0).reverse()) await closer();
  };
  try {
    return { ...(await open(flags, use, closers)), close };
  } catch (error) {
    await close();
    throw error;
  }
}

async function open(flags: SourceFlags, use: SourceUse, closers: Closers): Promise<Omit<Sources, "close">> {
  const [baseFiles, dumpFiles] = [loadDumps(flags.base ?? []), loadDumps(flags.configDump ?? [])];
  const choose = await releaseChooser(flags, [...baseFiles, ...dumpFiles]);
  const stored = await openObjects(flags, use, choose().release, () => logOf(use));
  const { objects, controller, cluster, files, admitted } = stored;
  if (stored.close) closers.push(stored.close);
  const notes = [...(use.commit?.notes ?? []), ...(files?.notes ?? [])];
  // A sidecar tells its version only while it runs.
  let sidecarVersion: string | undefined;
  const chosen = (): ChosenRelease => choose({ controller: controller().version, twin: sidecarVersion });
  const release = (): Release => chosen().release;
  announce(chosen(), notes, use);
  const context = { schema: release().schema, objects, controller: controller() };
  const given = await readDumps(baseFiles, context);
  const dumps = await readDumps(dumpFiles, context, given);
  const live = await openLiveProxies(flags, use, () => release().schema, cluster, closers);
  const fromFiles = withStats(dumps, flags.stats ?? []);
  const proxies: ProxySource = {
    current: proxiesFrom(fromFiles, live && ((gateway, signal) => live.current(gateway, signal))),
  };

  const envoy =
    flags.envoy === undefined ? undefined : await (await import("../adapters/envoy/local.js")).localEnvoy(flags.envoy);
  const run = flags.envoyGateway
    ? { binary: flags.envoyGateway }
    : flags.twinDir
      ? { sidecarDir: flags.twinDir, readLog: cluster && use.twinLog?.(cluster) }
      : undefined;
  const twinOptions = {
    objects,
    controller,
    release,
    warm: use.serving,
    assumeClasses: !cluster,
    callExtensionServers: flags.callExtensionServers,
  };
  const twin =
    run &&
    (await (await import("../adapters/twin/index.js")).startTwin({ ...twinOptions, run, log: await logOf(use) }));
  if (twin) closers.push(() => twin.close());
  const untwinned = basesWithoutTwin((gateway) => given.get(gateway)[0]?.dump, proxies, objects);
  const { bases, history } = await withFallback(
    twin ? orElse(cluster ? withConfigMaps(twin, cluster) : twin, untwinned) : untwinned,
    { ...flags, historyNamespace: flags.historyNamespace ?? (cluster && use.historyNamespace) },
    use,
    cluster,
  );

  const recent = new RecentChanges();
  let version = 0;
  const remember = (change: Change): void => {
    version++;
    // Endpoints change all the time, and seldom alter a listener, route table or cluster.
    if (subjectOf(change).kind === "EndpointSlice") return;
    for (const [gateway, premises] of influenceOf(change, { objects, controller: controller() }))
      recent.record(gateway, premises, Date.now());
  };
  const rememberSettings = (): void => {
    version++;
    for (const gateway of servedGateways(objects, controller()).keys()) recent.record(gateway, wholeConfig, Date.now());
  };
  closers.push(objects.subscribe(remember));
  if (cluster) closers.push(cluster.onControllerChange(rememberSettings));
  const catchUpFrom = (seen: number, waitUntil = 0): World["catchUp"] =>
    cluster && use.serving
      ? async (kinds, signal) => {
          const milliseconds = Math.max(shortestCatchUpMs, waitUntil - performance.now());
          const { confirmed, staleness } = await catchUpOn(cluster, kinds, milliseconds, signal);
          return confirmed && version === seen ? undefined : { controller: controller(), now: Date.now(), staleness };
        }
      : undefined;
  const options = {
    failClosed: flags.failClosed,
    freezeRejected: flags.freezeRejected,
    anyOrderRequesters: flags.anyOrderRequester,
    wholeResult: use.commit?.trees !== undefined,
  };
  const pause = use.serving ? () => setImmediate() : undefined;
  const releaseNow = (): Pick<World, "release" | "schema" | "otherReleases"> => {
    if (flags.twinDir) sidecarVersion = twin?.health().version ?? sidecarVersion;
    const { release: current, others } = chosen();
    return { release: current, schema: current.schema, otherReleases: others };
  };
  return {
    world: (waitUntil) => ({
      controller: controller(),
      ...releaseNow(),
      objects,
      shippedTemplates,
      bases,
      proxies,
      envoy,
      options,
      now: Date.now(),
      staleness: cluster?.staleness(),
      changedAt: recent.changedAt,
      catchUp: catchUpFrom(version, waitUntil),
      pause,
    }),
    release: chosen,
    objects,
    cluster,
    files,
    notes,
    twin,
    history,
    gateways: () => {
      const inFiles = [...given.gateways(), ...dumps.gateways()];
      return [...new Set(inFiles.length > 0 && !twin ? inFiles : servedGateways(objects, controller()).keys())];
    },
    freshProxies: proxiesFrom(fromFiles, live && ((gateway, signal) => live.fresh(gateway, signal))),
    admitted,
  };
}

async function openLiveProxies(
  flags: SourceFlags,
  use: SourceUse,
  schema: () => Schema,
  cluster: Cluster | undefined,
  closers: Closers,
): Promise<LiveProxies | undefined> {
  if (!cluster && !flags.adminUrl) return undefined;
  const { adminUrls, liveProxies } = await import("../adapters/proxies/index.js");
  const timing = use.serving ? undefined : { firstTimeout: 30_000 };
  const live = liveProxies({
    schema,
    log: await logOf(use),
    cluster: flags.portForward === false ? undefined : cluster,
    watch: use.serving,
    urls: adminUrls(flags.adminUrl ?? []),
    timing,
  });
  closers.push(() => live.close());
  return live;
}

const proxiesFrom =
  (
    fromFiles: (gateway: GatewayId) => readonly Proxy[],
    live: ProxySource["current"] | undefined,
  ): ProxySource["current"] =>
  (gateway, signal) => {
    const proxies = fromFiles(gateway);
    return proxies.length > 0 || !live ? Promise.resolve({ proxies, problems: [] }) : live(gateway, signal);
  };

/** A proxy's config stands in for a twin that has none. It may lack the change that the twin is busy with. */
const orElse = (twin: BaseSource, untwinned: BaseSource): BaseSource => ({
  whatIf: (changes, gateways, signal) => twin.whatIf(changes, gateways, signal),
  async current(gateway, signal) {
    const lookup = await twin.current(gateway, signal);
    if (!("reason" in lookup)) return lookup;
    const other = await untwinned.current(gateway, signal);
    if (other.kind !== "found") return lookup;
    const source = other.base.origin === "dump" ? "a proxy's config" : "the given base";
    return { ...other, base: { ...other.base, caveat: `${source}, for want of the twin's (${lookup.reason})` } };
  },
});

async function withFallback(
  bases: BaseSource,
  { historyDir, historyNamespace }: SourceFlags,
  use: SourceUse,
  cluster: Cluster | undefined,
): Promise<{ bases: BaseSource; history?: History }> {
  if (historyDir === undefined && historyNamespace === undefined) return { bases };
  const { historyInCluster, historyInFolder, withHistory } = await import("../features/history/index.js");
  const history =
    historyDir === undefined
      ? cluster && historyInCluster(cluster.api, historyNamespace ?? "")
      : historyInFolder(historyDir);
  if (!history)
    throw new InputError("--history-namespace needs a cluster: leave out --config-dump, --base and --resources");
  return { history, bases: withHistory(bases, history, { now: () => Date.now(), log: await logOf(use) }) };
}

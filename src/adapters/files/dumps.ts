import { existsSync } from "node:fs";
import type { Controller } from "../../kube/controller.js";
import { gatewayId, isMergedClass, mergedClassId, parseGatewayId, type GatewayId } from "../../kube/gateway-id.js";
import { servedAs } from "../../kube/gateways.js";
import type { ObjectStore } from "../../kube/store.js";
import { LimitExceeded } from "../../lib/budget.js";
import { child, nestsDeeperThan, numberAt, objectAt, objectsAt, stringAt, type Json } from "../../lib/json.js";
import { reportedVersion } from "../../release/choose-build.js";
import { hostsOf } from "../../traffic/walk.js";
import { DumpError, readDump, type ConfigDump } from "../../xds/dump.js";
import { parseSectionName } from "../../xds/names.js";
import type { Proxy } from "../../xds/proxy.js";
import { ownerOf } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import { parseStats } from "../../xds/stats.js";
import { InputError, labelOf, readText } from "./text.js";
import { maxNesting, parseDocuments } from "./yaml.js";

export interface DumpContext {
  readonly schema: Schema;
  readonly objects: ObjectStore;
  readonly controller: Controller;
}

/** The member of a dump in which `snapshot` notes its format, release, gateway and proxy. */
export const snapshotKey = "patchwarden.dev/snapshot";
export const snapshotFormat = 1;

/** A dump whose gateway cannot be told stands for any: for a merged class when it holds several Gateways. */
const anyGateway = gatewayId("*", "*");
const anyClass = mergedClassId("*");

/** What files hold, by gateway. */
export class ByGateway<T> {
  readonly #items = new Map<GatewayId, T[]>();

  add(gateway: GatewayId, item: T): void {
    this.#items.set(gateway, [...(this.#items.get(gateway) ?? []), item]);
  }

  get(gateway: GatewayId): readonly T[] {
    return this.#items.get(gateway) ?? this.#items.get(isMergedClass(gateway) ? anyClass : anyGateway) ?? [];
  }

  /** The gateways that are known by name. */
  gateways(): GatewayId[] {
    return [...this.#items.keys()].filter((gateway) => gateway !== anyGateway && gateway !== anyClass);
  }

  all(): T[] {
    return [...this.#items.values()].flat();
  }
}

/** Splits `[GATEWAY=]FILE`. */
function named(argument: string): { gateway?: GatewayId; file: string } {
  const [, gateway, file] = /^([a-z0-9.-]+(?:\/[a-z0-9.-]+)?)=(.+)$/.exec(argument) ?? [];
  return file && !existsSync(argument)
    ? { gateway: gateway === undefined ? undefined : parseGatewayId(gateway), file }
    : { file: argument };
}

function parseDump(file: string): Json {
  const text = readText(file);
  if (!text.trimStart().startsWith("{")) return parseDocuments(text, labelOf(file))[0]?.value ?? null;
  let json: Json;
  try {
    json = JSON.parse(text) as Json;
  } catch (cause) {
    throw new InputError(`${labelOf(file)}: the dump is not valid JSON, and may be cut short (${String(cause)})`, {
      cause,
    });
  }
  if (nestsDeeperThan(json, maxNesting))
    throw new InputError(`${labelOf(file)}: the dump nests more than ${maxNesting} levels deep`);
  return json;
}

/** egctl files its dumps two levels down: under a namespace and a pod, or under `xds` and a gateway. */
function dumpsIn(json: Json): Json[] {
  if (child(json, "configs") !== undefined) return [json];
  const nested = Object.values(objectAt(json) ?? {}).flatMap((group) => Object.values(objectAt(group) ?? {}));
  const dumps = nested.filter((inner) => child(inner, "configs") !== undefined);
  return dumps.length > 0 ? dumps : [json];
}

/** A dump does not name its gateway, but its virtual hosts and listeners name their Gateways. */
function inferGateway({ config, bootstrap }: ConfigDump, { objects, controller }: DumpContext): string {
  const owners = config
    .all("RouteConfiguration")
    .flatMap(hostsOf)
    .map(ownerOf)
    .flatMap((owner) => (owner?.kind === "Gateway" ? owner : []));
  const named =
    owners.length > 0 ? owners : config.names("Listener").flatMap((name) => parseSectionName(name)?.gateway ?? []);
  const gateways = [...new Set(named.map(({ namespace, name }) => gatewayId(namespace, name)))];
  const stored = named.map(({ namespace, name }) => objects.get("Gateway", namespace, name)).find((gateway) => gateway);
  const served = stored && servedAs(stored, objects, controller);
  const merged = gateways.length > 1 ? (stored?.spec?.gatewayClassName ?? anyClass) : undefined;
  return stringAt(bootstrap, "node", "cluster") ?? merged ?? served ?? gateways[0] ?? anyGateway;
}

/** One dump of a file, not yet read by a schema: it may be what shows which schema to use. */
export interface DumpFile {
  readonly file: string;
  readonly gateway?: GatewayId;
  readonly json: Json;
  /** The release of Envoy Gateway that `snapshot` noted. */
  readonly release?: string;
  /** The minor version of the Envoy that it came from. */
  readonly envoy?: string;
}

export const loadDumps = (args: readonly string[]): DumpFile[] =>
  args.map(named).flatMap(({ gateway, file }) =>
    dumpsIn(parseDump(file)).map((json) => {
      const format = numberAt(json, snapshotKey, "format") ?? snapshotFormat;
      if (format > snapshotFormat)
        throw new InputError(
          `${labelOf(file)}: it is a snapshot of format ${format}, and this release reads up to format ${snapshotFormat}: use a newer patchwarden`,
        );
      const bootstrap = objectsAt(json, "configs")
        .map((section) => objectAt(section, "bootstrap"))
        .find(Boolean);
      return {
        file,
        gateway,
        json,
        release: stringAt(json, snapshotKey, "release"),
        envoy: reportedVersion(bootstrap),
      };
    }),
  );

/** `previous` are dumps read earlier, with which these share what is equal. */
export async function readDumps(
  files: readonly DumpFile[],
  context: DumpContext,
  previous?: ByGateway<Proxy>,
): Promise<ByGateway<Proxy>> {
  const dumps = new ByGateway<Proxy>();
  for (const { gateway, file, json } of files) {
    const dump = await readDump(json, context.schema, {
      previous: (dumps.all()[0] ?? previous?.all()[0])?.dump,
    }).catch((cause: unknown) => {
      throw cause instanceof DumpError || cause instanceof LimitExceeded
        ? new InputError(`${labelOf(file)}: ${cause.message}`, { cause })
        : cause;
    });
    const note = objectAt(json, snapshotKey);
    const proxy = { name: stringAt(note, "proxy") ?? labelOf(file), dump };
    dumps.add(gateway ?? parseGatewayId(stringAt(note, "gateway") ?? inferGateway(dump, context)), proxy);
  }
  return dumps;
}

/** Gives each stats file to the next dump of its gateway; one with no name goes to the next dump of any. */
export function withStats(dumps: ByGateway<Proxy>, args: readonly string[]): (gateway: GatewayId) => readonly Proxy[] {
  const completed = new Map<Proxy, Proxy>();
  for (const { gateway, file } of args.map(named)) {
    const proxy = (gateway ? dumps.get(gateway) : dumps.all()).find((candidate) => !completed.has(candidate));
    const stats = parseStats(readText(file));
    if (!proxy) throw new InputError(`${labelOf(file)}: there is no --config-dump for these stats to go with`);
    if (stats.size === 0)
      throw new InputError(`${labelOf(file)}: it has no "name: number" lines, so it is not the text of Envoy's /stats`);
    completed.set(proxy, { ...proxy, stats });
  }
  return (gateway) => dumps.get(gateway).map((proxy) => completed.get(proxy) ?? proxy);
}

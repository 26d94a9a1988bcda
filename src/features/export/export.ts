import { existsSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { createSecureContext } from "node:tls";
import type { GatewayId } from "../../kube/gateway-id.js";
import {
  equal,
  isObject,
  numberAt,
  objectAt,
  objectsAt,
  stringAt,
  type Json,
  type JsonObject,
} from "../../lib/json.js";
import { mapObjects } from "../../lib/map-objects.js";
import { listed, quoted } from "../../lib/text.js";
import type { Build } from "../../release/build.js";
import { resourceName } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import { Snapshot } from "../../xds/snapshot.js";
import { bootstrapFile, foreignEntries, readExported, swapIn } from "./disk.js";
import { dnsNamesIn, hostsOf, realEndpoints, type EndpointSources } from "./endpoints.js";
import { faultsOf } from "./faults.js";
import * as layout from "./layout.js";

export interface ExportInput extends EndpointSources {
  readonly gateway: GatewayId;
  readonly schema: Schema;
  readonly build: Build;
}

export type ExportOutcome =
  | { readonly kind: "written"; readonly bootstrap: string; readonly warnings: readonly string[] }
  | { readonly kind: "refused"; readonly reasons: readonly string[] };

/** Only the route tables and secrets that are asked for, which is all that Envoy would ever load. */
function selectResources(input: ExportInput, directory: string): Snapshot {
  const { config, schema } = input;
  const endpoints = realEndpoints(input);
  const wanted = (type: layout.Subscribed): JsonObject[] =>
    layout
      .subscribedNames(config, type, schema)
      .map((name) => config.get(type, name))
      .filter(isObject);
  return Snapshot.of({
    Listener: config.all("Listener"),
    RouteConfiguration: wanted("RouteConfiguration"),
    Cluster: config
      .all("Cluster")
      .map((cluster) =>
        layout.usesEds(cluster)
          ? layout.withStaticEndpoints(cluster, endpoints(layout.endpointsNameOf(cluster)))
          : cluster,
      ),
    Secret: wanted("Secret").map((secret) => layout.withValuesInFiles(secret, directory)),
  });
}

const missingFilesOf = (secret: JsonObject, directory: string): string[] =>
  layout.suppliedFiles(secret, directory).filter((file) => !existsSync(file));

/** Without its certificate a socket refuses everyone, but a filter may take a missing key for an empty one. */
const missingKeys = (config: Snapshot, directory: string): string[] =>
  config
    .all("Secret")
    .filter((secret) => "generic_secret" in secret)
    .flatMap((secret) =>
      missingFilesOf(secret, directory).map(
        (file) => `put the value of the secret ${quoted(resourceName("Secret", secret))} in ${file}`,
      ),
    );

/** With an unusable certificate, a running Envoy keeps its old one and a new Envoy has none. */
function unusableCertificates(config: Snapshot, directory: string): string[] {
  return config.all("Secret").flatMap((secret) => {
    const [cert, key] = ["certificate_chain", "private_key"].map((member) =>
      stringAt(secret, "tls_certificate", member, "filename"),
    );
    const supplied = layout.suppliedFiles(secret, directory);
    if (!cert || !key || !equal(supplied.toSorted(), [cert, key].sort()) || !supplied.every(existsSync)) return [];
    try {
      createSecureContext({ cert: readFileSync(cert), key: readFileSync(key) });
      return [];
    } catch (error) {
      return `${cert} and ${key} are not a certificate and its key: ${String(error)}`;
    }
  });
}

function filesOf(config: Snapshot, bootstrap: JsonObject, directory: string): Map<string, Json> {
  const files = new Map<string, Json>([
    [bootstrapFile, bootstrap],
    [layout.listenersFile, layout.discoveryResponse("Listener", config.all("Listener"), directory)],
    [layout.clustersFile, layout.discoveryResponse("Cluster", config.all("Cluster"), directory)],
  ]);
  for (const type of ["RouteConfiguration", "Secret"] as const) {
    for (const resource of config.all(type)) {
      // Envoy does without a secret that is not listed, and serves all that does not need it.
      const loads = type !== "Secret" || missingFilesOf(resource, directory).length === 0;
      const content = layout.discoveryResponse(type, loads ? [resource] : [], directory);
      files.set(layout.fileOf(type, resourceName(type, resource)), content);
    }
  }
  return files;
}

/** Files that the config reads and this machine lacks, such as a Lua script. They may well exist where Envoy runs. */
function absentFiles(config: Snapshot): string[] {
  const named = new Set<string>();
  for (const type of ["Listener", "RouteConfiguration", "Cluster"] as const) {
    for (const resource of config.all(type)) {
      mapObjects(resource, (node) => {
        const log = stringAt(node, "@type")?.endsWith(".FileAccessLog") ? stringAt(node, "path") : undefined;
        const path = log === undefined ? stringAt(node, "filename") : dirname(log);
        if (path) named.add(path);
        return node;
      });
    }
  }
  return [...named].filter((path) => !existsSync(path));
}

function warningsOf(config: Snapshot, input: ExportInput, directory: string): string[] {
  const warnings = config.all("Secret").flatMap((secret) => {
    const missing = missingFilesOf(secret, directory).join(" and ");
    const name = quoted(resourceName("Secret", secret));
    return missing ? [`what needs the secret ${name} will not work until you supply ${missing}, and export again`] : [];
  });
  const discovered = input.config
    .all("Cluster")
    .filter(layout.usesEds)
    .map((cluster) => resourceName("Cluster", cluster));
  const endpointsOf = (name: string): JsonObject | undefined =>
    objectAt(config.get("Cluster", name), "load_assignment");
  const empty = discovered.filter((name) => hostsOf(endpointsOf(name)).length === 0).map(quoted);
  if (empty.length > 0) warnings.push(`no endpoints are known for ${listed(empty)}, so they will answer 503`);
  const named = [...new Set(discovered.map(endpointsOf).flatMap(dnsNamesIn))];
  if (named.length > 0)
    warnings.push(
      `Envoy will look up ${listed(named)}, and answer 503 where that fails. To use addresses instead, give EndpointSlices`,
    );
  const absent = absentFiles(config);
  if (absent.length > 0) warnings.push(`Envoy will refuse what needs ${listed(absent)}, which this machine lacks`);
  return warnings;
}

async function reasonsNotToOverwrite(directory: string): Promise<string[]> {
  const foreign = await foreignEntries(directory);
  if (foreign.length > 0) return foreign.map((path) => `${path} is not part of an export: choose another folder`);
  const format = numberAt(await readExported(directory, bootstrapFile), "node", "metadata", layout.formatKey) ?? 0;
  return format > layout.exportFormat
    ? [`${directory} holds an export of format ${format}: use a newer patchwarden`]
    : [];
}

/** Writes one gateway's config as files that a plain Envoy loads, and swaps them for an earlier export in one step. */
export async function exportToFiles(folder: string, input: ExportInput): Promise<ExportOutcome> {
  const directory = resolve(folder);
  const obstacles = await reasonsNotToOverwrite(directory);
  if (obstacles.length > 0) return { kind: "refused", reasons: obstacles };

  const config = selectResources(input, directory);
  const original = input.proxies.map(({ dump }) => dump.bootstrap).find(Boolean);
  const bootstrap = layout.bootstrapOf(directory, input.gateway, original);
  const running = Snapshot.of({
    Listener: objectsAt(await readExported(directory, layout.listenersFile), "resources"),
  });
  const faults = [
    ...faultsOf(config, { schema: input.schema, build: input.build, directory, original, bootstrap, running }),
    ...missingKeys(config, directory),
    ...unusableCertificates(config, directory),
  ];
  if (faults.length > 0) return { kind: "refused", reasons: faults };

  await swapIn(directory, filesOf(config, bootstrap, directory));
  return { kind: "written", bootstrap: join(directory, bootstrapFile), warnings: warningsOf(config, input, directory) };
}

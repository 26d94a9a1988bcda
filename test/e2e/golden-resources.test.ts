import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { parse } from "yaml";
import { localEnvoy } from "../../src/adapters/envoy/local.js";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { explain, isError } from "../../src/findings/finding.js";
import { equal } from "../../src/lib/json.js";
import { reservedSecret } from "../../src/patch/operation.js";
import type { RealEnvoy } from "../../src/review/ports.js";
import { review } from "../../src/review/review.js";
import type { ResourceType } from "../../src/xds/resource.js";
import { worldOf } from "../differential/judge.js";
import { encoded, idleConfig, served } from "../differential/real/idle.js";
import { startProxy } from "../differential/real/proxy.js";
import { keyOf, resourcesOf, type Resource, type Served } from "../differential/real/xds.js";
import { replaceable } from "../differential/record.js";
import { bootstrap, cluster, extension, manager } from "../envoy/world.js";
import { add, patch, policy } from "../support/policies.js";
import { gatewayClass, httpGateway, stopAll } from "./stack/index.js";
import { gatewayVersion, tool } from "./stack/tools.js";

// The configs that the release's own tests expect of its translator, read from its module.

afterAll(stopAll);

const release = loadRelease(gatewayVersion);
const { schema } = release;
const folder = join(tool("source"), "internal/xds/translator/testdata/out/xds-ir");
const suffixes: Record<ResourceType, string> = {
  Listener: "listeners",
  RouteConfiguration: "routes",
  Cluster: "clusters",
  ClusterLoadAssignment: "endpoints",
  Secret: "secrets",
};

const resourceOf = (type: ResourceType, written) => encoded(schema, type, written);

function resourcesIn(golden: string, type: ResourceType): Resource[] {
  const file = join(folder, `${golden}.${suffixes[type]}.yaml`);
  return (existsSync(file) ? (parse(readFileSync(file, "utf8")) ?? []) : []).map((written) =>
    resourceOf(type, written),
  );
}

const configOf = (golden: string): Served => served(Object.keys(suffixes).flatMap((type) => resourcesIn(golden, type)));

const without = (config: Served, ...resources: Resource[]): Served =>
  new Map([...config].filter(([, one]) => !resources.includes(one)));

/**
 * What to send Envoy with the resource. Its refusal names a listener or a cluster, but not the other types, and
 * many a golden config has several faulty secrets. So those go alone, with something that asks for them.
 */
function companionsOf({ type, name, json }: Resource, rest: Served): Served {
  const source = { ads: {}, resource_api_version: "V3" };
  if (type === "RouteConfiguration")
    return served([resourceOf("Listener", manager({ rds: { route_config_name: name, config_source: source } }))]);
  const eds_cluster_config = { service_name: name, eds_config: source };
  if (type === "ClusterLoadAssignment")
    return served([resourceOf("Cluster", cluster({ type: "EDS", eds_cluster_config }))]);
  if (type !== "Secret") return rest;
  const sds = { name, sds_config: source };
  const common_tls_context = json.tls_certificate
    ? { tls_certificate_sds_secret_configs: [sds] }
    : { validation_context_sds_secret_config: sds };
  const transport_socket = extension("transport_sockets.tls.v3.UpstreamTlsContext", { common_tls_context });
  return served([resourceOf("Cluster", cluster({ transport_socket }))]);
}

/** The errors of a policy that adds the resources to the rest of their config. */
async function errorsOf(resources: Resource[], config: Served, bootstrapDump, envoy?: RealEnvoy) {
  const objects = [gatewayClass("eg"), httpGateway("shop", "edge")].flat();
  const base = resourcesOf(without(config, ...resources));
  const { world } = await worldOf({ name: "golden", objects, base, bootstrapDump }, release);
  const after = policy(resources.map(({ type, name, json }) => patch(type, name, add("", json))));
  const { findings } = await review({ change: { after } }, { ...world, envoy }, new AbortController().signal);
  return findings.filter(isError).map(explain);
}

/** A run of Envoy for each resource would take minutes, so it is asked about each only where it refuses them together. */
async function errorsByResource(resources: Resource[], config: Served, bootstrapDump, envoy: RealEnvoy) {
  const errors = new Map<Resource, string[]>();
  for (const resource of resources) errors.set(resource, await errorsOf([resource], config, bootstrapDump));
  const admitted = resources.filter((resource) => errors.get(resource).length === 0);
  if (admitted.length > 0 && (await errorsOf(admitted, config, bootstrapDump, envoy)).length > 0)
    for (const resource of admitted) errors.set(resource, await errorsOf([resource], config, bootstrapDump, envoy));
  return errors;
}

test(
  `no golden resource of ${gatewayVersion} is denied, unless Envoy fails on it`,
  { timeout: 1_800_000 },
  async () => {
    const proxy = await replaceable(() => startProxy(schema, { ...bootstrap, node: {} }, idleConfig(schema), {}, 500));
    const envoy = await localEnvoy(tool("envoy"));
    const goldens = readdirSync(folder).flatMap((file) => /^(.*)\.listeners\.yaml$/.exec(file)?.[1] ?? []);
    const falseDenials: string[] = [];
    let [total, denied] = [0, 0];
    for (const golden of goldens) {
      const config = configOf(golden);
      // Envoy Gateway lets no patch add this one.
      const resources = [...config.values()].filter(({ type, name }) => type !== "Secret" || name !== reservedSecret);
      for (const [resource, errors] of await errorsByResource(resources, config, proxy.bootstrapDump, envoy)) {
        total++;
        if (errors.length === 0) continue;
        denied++;
        const companions = companionsOf(resource, without(config, resource));
        const outcome = await proxy.test(served([...companions.values(), resource]));
        // A companion may fail too, so a failure counts only if it is not the same without the resource.
        if (outcome.kind === "applied" || equal(outcome, await proxy.test(companions)))
          falseDenials.push(`${golden}, ${keyOf(resource)}: ${errors[0]} (Envoy: ${JSON.stringify(outcome)})`);
      }
    }
    console.log(
      `${gatewayVersion}: ${total} golden resources, ${denied} denied, ${falseDenials.length} of them wrongly`,
    );
    expect(total).toBeGreaterThan(1000);
    expect(falseDenials).toEqual([]);
  },
);

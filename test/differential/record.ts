import { setTimeout as sleep } from "node:timers/promises";
import { groupOf } from "../../src/kube/kinds.js";
import type { Release } from "../../src/release/release.js";
import {
  eventually,
  installCrds,
  startApiServer,
  startEnvoyGateway,
  stopAll,
  type ApiServer,
} from "../e2e/stack/index.js";
import { patchGenerator } from "./generate/index.js";
import { makeMaterial, proxyFiles } from "./generate/material.js";
import { policyUrl, storePolicy, xdsReader } from "./real/gateway.js";
import { proxyBootstrap, startProxy } from "./real/proxy.js";
import { changesOf, resourcesOf, type Served } from "./real/xds.js";
import type { Case, Outcome, Recording, WorldRecording } from "./recording.js";
import { worlds, type WorldName } from "./worlds.js";

// Envoy takes ports 19000 and 19001.
const settings = {
  admin: { address: { host: "127.0.0.1", port: 19010 } },
  telemetry: { metrics: { prometheus: { disable: true } } },
  logging: { level: { default: "error" } },
};

interface Run {
  readonly release: Release;
  readonly seed: number;
  readonly progress: (done: Case) => void;
}

/** Generates `count` policies, and records what the real Envoy Gateway and Envoy do with each. */
export async function record(run: Run, names: WorldName[], count: number): Promise<Recording> {
  const slots = names.flatMap((name) => Array<WorldName>(worlds[name].share).fill(name));
  const numbers = Array.from({ length: count }, (_, number) => number);
  try {
    const api = await startApiServer();
    await installCrds(api);
    await startEnvoyGateway(api, settings);
    const recorded: WorldRecording[] = [];
    for (const name of names) {
      recorded.push(
        await recordWorld(
          api,
          name,
          numbers.filter((number) => slots[number % slots.length] === name),
          run,
        ),
      );
    }
    return { version: 2, release: run.release.version, seed: run.seed, worlds: recorded };
  } finally {
    await stopAll();
  }
}

function policyFor(name: WorldName, jsonPatches: object[]) {
  const { namespace, target } = worlds[name];
  return {
    apiVersion: "gateway.envoyproxy.io/v1alpha1",
    kind: "EnvoyPatchPolicy",
    metadata: { name: "generated", namespace },
    spec: { targetRef: { group: "gateway.networking.k8s.io", ...target }, type: "JSONPatch", jsonPatches },
  };
}

/** The object at an API version that the release's CRD serves. */
function asServed(object, { crds }: Release) {
  const group = groupOf(object.apiVersion);
  const served = crds.served[`${group}/${object.kind}`]?.map((version) => `${group}/${version}`);
  return !served || served.includes(object.apiVersion) ? object : { ...object, apiVersion: served[0] };
}

/** Kinds reach the controller on separate watches, so a world is complete only when its config has stopped changing. */
async function steadyConfig(read: (base?: Served) => Promise<Served>) {
  let base = await read();
  for (;;) {
    await sleep(3000);
    const next = await read(base);
    if (changesOf(next, base).length === 0) return base;
    base = next;
  }
}

async function recordWorld(api: ApiServer, name: WorldName, numbers: number[], { release, seed, progress }: Run) {
  const { schema } = release;
  const { gateway, proxySelector } = worlds[name];
  const manifests = worlds[name].objects().map((object) => asServed(object, release));
  const objects = JSON.parse((await api.mustApply([manifests, policyFor(name, [])], "-o", "json")).stdout).items.slice(
    0,
    -1,
  );
  const bootstrap = await eventually(() => proxyBootstrap(api, proxySelector));
  const reader = await xdsReader(api, schema, gateway);
  const base = await steadyConfig(reader.read);
  const material = makeMaterial();
  const proxy = await replaceable(() => startProxy(schema, bootstrap, base, proxyFiles(material)));
  const { bootstrapDump } = proxy;
  const generate = patchGenerator({ schema, base: resourcesOf(base), bootstrap: bootstrapDump.bootstrap, material });

  const cases: Case[] = [];
  for (const number of numbers) {
    const policy = policyFor(name, generate(seed, number));
    const { spec, programmed } = await storePolicy(api, policy);
    const served = await reader.read(base);
    const outcome: Outcome =
      programmed.status === "True"
        ? await proxy.test(served)
        : { kind: "gateway-rejects", reason: programmed.message.slice(0, 1000) };
    cases.push({ number, policy: { ...policy, spec }, outcome, changes: changesOf(served, base) });
    progress(cases.at(-1)!);
  }

  await proxy.stop();
  await reader.close();
  await api.call("DELETE", policyUrl(policyFor(name, [])));
  await api.delete(manifests.filter(({ kind }) => kind !== "Namespace" && kind !== "GatewayClass"));
  return { name, gateway, objects, base: resourcesOf(base), bootstrapDump, cases };
}

/** One Envoy serves case after case, until a case leaves it unfit. */
export async function replaceable(start: () => ReturnType<typeof startProxy>) {
  let proxy = await start();
  async function attempt(served: Served) {
    const outcome = await proxy.offer(served);
    if (!(await proxy.reset())) {
      await proxy.stop();
      proxy = await start();
    }
    return outcome;
  }
  return {
    bootstrapDump: await proxy.bootstrapDump(),
    async test(served: Served) {
      const outcome = await attempt(served);
      // A crash may be the late effect of an earlier case, so it counts only if a new Envoy crashes too.
      return outcome.kind === "envoy-crashes" ? attempt(served) : outcome;
    },
    stop: () => proxy.stop(),
  };
}

import type { Sandbox } from "../../adapters/envoy/sandbox.js";
import { whyUnserved } from "../../envoy/refused.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import type { Change, KubeObject } from "../../kube/object.js";
import { withChanges } from "../../kube/store.js";
import { deadline } from "../../lib/deadline.js";
import { listed, nearest, quoted } from "../../lib/text.js";
import { gatewayBuild } from "../../patch/environment.js";
import type { World } from "../../review/ports.js";
import { bootstrapOf } from "../../review/replay.js";
import { configAfter } from "../../review/result.js";
import { fitOf, follow } from "../../traffic/request/follow.js";
import { urlOf } from "../../traffic/request/request.js";
import { asServed } from "../../traffic/table/dumped-backends.js";
import { resourceTypes } from "../../xds/resource.js";
import { Snapshot } from "../../xds/snapshot.js";
import { namesOf, stubbed } from "./backends.js";
import { byEnvoy } from "./by-envoy.js";
import { byModel } from "./by-model.js";
import { failuresOf } from "./judge.js";
import { withoutPasswords, withPasswords } from "./passwords.js";
import type { Probe, Responder, Subject } from "./probe.js";

export interface Setting {
  readonly world: World;
  readonly changes: readonly Change[];
  /** Those that a request which names none may be meant for. */
  readonly gateways: readonly GatewayId[];
  /** Without it, the traffic model answers. */
  readonly sandbox?: Sandbox;
}

const secretsIn = ({ world, changes }: Pick<Setting, "world" | "changes">): readonly KubeObject[] =>
  withChanges(world.objects, changes).list("Secret");

/** A text says why there is none. Undefined for a gateway that is not served. */
async function subjectFor(
  gateway: GatewayId,
  { world, changes, sandbox }: Setting,
): Promise<Subject | string | undefined> {
  const found = await configAfter(gateway, changes, world, deadline());
  if (found.kind === "absent") return undefined;
  if (found.kind !== "found") return `the config of ${gateway} is not known: ${found.reason}`;
  const { base, config } = found;
  if (base.caveat) return `all that is known of ${gateway} is ${base.caveat}`;
  const { proxies } = await world.proxies.current(gateway, deadline());
  const bootstrap = bootstrapOf(base, proxies);
  const build = gatewayBuild(gateway, { ...world, objects: withChanges(world.objects, changes) }, bootstrap);
  // A real Envoy speaks for itself, and so does one that was dumped.
  const isProved = sandbox !== undefined || (base.origin === "dump" && changes.length === 0);
  const named = Snapshot.of({
    ...Object.fromEntries(resourceTypes.map((type) => [type, config.all(type)])),
    ClusterLoadAssignment: config.all("ClusterLoadAssignment").map((each) => asServed(each, world.objects)),
  });
  return {
    config: withPasswords(named, secretsIn({ world, changes })),
    schema: world.schema,
    bootstrap,
    refusal: isProved ? undefined : whyUnserved(config, { schema: world.schema, build, bootstrap }),
    unlisted: base.unlisted,
  };
}

/** As in `trace`, the gateway that serves the URL most specifically. */
function choose(
  { request, gateway }: Probe,
  subjects: ReadonlyMap<GatewayId, Subject | string | undefined>,
): Subject | string {
  if (gateway !== undefined) return subjects.get(gateway) ?? `no gateway ${gateway} is served`;
  const fits = [...subjects].flatMap(([name, subject]) =>
    typeof subject === "object" ? { name, subject, fit: fitOf(follow(request, subject.config, subject.schema)) } : [],
  );
  const missing = [...subjects.values()].find((subject) => typeof subject === "string");
  if (missing) return fits.length > 0 ? `${missing}. If it is for another gateway, name that under gateway` : missing;
  const best = fits.filter(({ fit }) => fits.every((other) => other.fit <= fit));
  if (best.length > 1)
    return `name one of these under gateway: ${listed(
      best.map(({ name }) => name),
      10,
    )}`;
  return best[0]?.subject ?? "no gateway is served; give a Gateway and --envoy-gateway, or a base";
}

/** A mistyped stub would leave the default in its place, which lets everyone in. */
function strayStub({ stubs }: Probe, subjects: readonly Subject[]): string | undefined {
  const all = subjects.flatMap((subject) => [...stubbed(subject).stubs.values()]);
  const names = new Set(all.flatMap(namesOf));
  const stray = [...stubs.keys()].find((name) => !names.has(name));
  if (stray === undefined) return undefined;
  const fix = nearest(stray, [...names]) ?? `one of ${listed([...new Set(all.map(({ backend }) => backend))], 10)}`;
  return `the stub ${quoted(stray)} names no backend of the gateway. Fix: write ${fix}`;
}

/** Sends a case's requests in their order. `log` has the errors that Envoy logged, such as those of a script. */
export async function runProbes(
  probes: readonly Probe[],
  setting: Setting,
): Promise<{ failures: string[]; log: string[] }> {
  const subjects = new Map<GatewayId, Subject | string | undefined>();
  for (const name of new Set(probes.flatMap(({ gateway }) => gateway ?? setting.gateways)))
    subjects.set(name, await subjectFor(name, setting));
  const chosen = probes.map((probe) => ({ probe, subject: choose(probe, subjects) }));
  const used = chosen.map(({ subject }) => subject).filter((subject) => typeof subject === "object");
  const responders = new Map<Subject, Responder>();

  async function failuresOn(subject: Subject, probe: Probe): Promise<string[]> {
    const stray = strayStub(probe, used);
    if (stray) return [stray];
    if (subject.refusal) return [`cannot be answered: ${subject.refusal}`];
    const own = chosen.filter((each) => each.subject === subject).map((each) => each.probe);
    const responder =
      responders.get(subject) ?? (setting.sandbox ? await byEnvoy(setting.sandbox, subject, own) : byModel(subject));
    responders.set(subject, responder);
    return failuresOf(probe, await responder.observe(probe));
  }

  const [failures, log] = [[] as string[], [] as string[]];
  try {
    for (const [index, { probe, subject }] of chosen.entries()) {
      const found = typeof subject === "string" ? [`cannot be answered: ${subject}`] : await failuresOn(subject, probe);
      // A query may hold a credential.
      const url = urlOf(probe.request).replace(/\?.*/, "?…");
      failures.push(...found.map((text) => `requests[${index}] ${probe.request.method} ${url}: ${text}`));
    }
  } finally {
    for (const lines of await Promise.all([...responders.values()].map((responder) => responder.close())))
      log.push(...lines);
  }
  const fitToShow = (text: string): string => withoutPasswords(text, secretsIn(setting));
  return { failures: failures.map(fitToShow), log: log.map(fitToShow) };
}

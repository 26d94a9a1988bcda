import { unlimited } from "../lib/budget.js";
import { memoisedWith } from "../lib/memo.js";
import { clip } from "../lib/text.js";
import { isApplied, stepsOf, type Replay } from "../patch/replay.js";
import { buildOf } from "../release/choose-build.js";
import type { Release } from "../release/release.js";
import { hasRejected } from "../xds/counters.js";
import type { Proxy } from "../xds/proxy.js";
import { resourceTypes, type ResourceType } from "../xds/resource.js";
import type { Snapshot } from "../xds/snapshot.js";
import { faultsAcross } from "./across.js";
import { isRefusal } from "./catalogue.js";
import { inspect, type InspectContext } from "./inspect.js";
import type { Fault } from "./rule.js";

export interface Named {
  readonly type: ResourceType;
  readonly name: string;
}

/** The part of Envoy's words that names a schema constraint, which holds field names and bounds but no config. */
export const brokenConstraint = (details: string): string | undefined =>
  /Proto constraint validation failed \(.*$/.exec(details.slice(details.lastIndexOf("\n") + 1))?.[0];

/** Envoy's words without the message that they quote, which can hold secrets. They may still name others' config. */
export const briefly = (details: string): string =>
  clip(
    brokenConstraint(details) ?? details.split(/\n|goo\.gle\/debug|\[type\.googleapis|type_url: /, 1)[0]?.trim() ?? "",
    400,
  );

export const rejectionOf = (proxy: Proxy, { type, name }: Named): string | undefined =>
  proxy.dump.rejections.find((rejection) => rejection.type === type && rejection.name === name)?.details;

/** Why, by our own rules, the proxy would refuse the resource as `config` has it. */
export function predictedRefusals(proxy: Proxy, { type, name }: Named, config: Snapshot, release: Release): Fault[] {
  const after = config.get(type, name);
  if (!after) return [];
  const [{ schema }, { bootstrap }] = [release, proxy.dump];
  const context: InspectContext = { schema, build: buildOf(release, { bootstrap }), bootstrap, budget: unlimited() };
  const change = { type, name, before: proxy.dump.config.get(type, name), after };
  return [...inspect(after, schema.resource(type), context), ...faultsAcross([change], config, context)].filter(
    isRefusal,
  );
}

const refusalsByBuild = memoisedWith((config: Snapshot, _build: object, context: InspectContext): readonly string[] => {
  const changes = resourceTypes.flatMap((type) =>
    config.names(type).map((name) => ({ type, name, before: undefined, after: config.get(type, name) ?? {} })),
  );
  const own = changes.flatMap(({ type, name, after }) =>
    inspect(after, context.schema.resource(type), context).map((fault) => ({ ...fault, type, name })),
  );
  return [...own, ...faultsAcross(changes, config, context)]
    .filter(isRefusal)
    .map(({ type, name, cause }) => `${type} ${name}: ${cause}`);
});

/** What a new proxy would refuse of a whole config, a line for each fault. */
export const refusalsIn = (config: Snapshot, context: Omit<InspectContext, "budget">): readonly string[] =>
  refusalsByBuild(config, context.build, { ...context, budget: unlimited() });

export const distinct = (resources: readonly Named[]): Named[] => [
  ...new Map(resources.map(({ type, name }) => [`${type} ${name}`, { type, name }])).values(),
];

/** A counter never goes down, so it proves a rejection only together with a fault that is still in the config. */
export function provenRejections(proxy: Proxy, replay: Replay | undefined, release: Release): Named[] {
  if (!replay) return distinct(proxy.dump.rejections);
  const patched = distinct(
    stepsOf(replay)
      .filter(isApplied)
      .map(({ outcome }) => outcome),
  );
  const counted = patched.filter(
    (resource) =>
      hasRejected(proxy, resource.type, resource.name) &&
      predictedRefusals(proxy, resource, replay.config, release).length > 0,
  );
  return distinct([...proxy.dump.rejections, ...counted]);
}

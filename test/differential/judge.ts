import { fromJson } from "@bufbuild/protobuf";
import { explain, isError } from "../../src/findings/finding.js";
import { controllerOf } from "../../src/kube/controller.js";
import { MemoryStore } from "../../src/kube/store.js";
import { equal, objectsAt } from "../../src/lib/json.js";
import { policyOf } from "../../src/patch/policy.js";
import { replay } from "../../src/patch/replay.js";
import type { Release } from "../../src/release/release.js";
import type { RealEnvoy, World } from "../../src/review/ports.js";
import { review, type Verdict } from "../../src/review/review.js";
import { readDump } from "../../src/xds/dump.js";
import { normaliseTrusted } from "../../src/xds/normalise.js";
import { resourceTypes } from "../../src/xds/resource.js";
import type { Schema } from "../../src/xds/schema.js";
import { Snapshot } from "../../src/xds/snapshot.js";
import { jsonOf } from "./real/xds.js";
import type { Case, WorldRecording } from "./recording.js";

export type Answer = "denied" | "unverified" | "admitted";

export type Disagreement = "false denial" | "missed refusal" | "different config" | "different drain";

export interface Result extends Case {
  readonly world: string;
  readonly answer: Answer;
  /** The findings behind the answer. */
  readonly findings: readonly string[];
  readonly drains: Verdict["drains"];
  readonly disagreements: readonly Disagreement[];
}

export async function worldOf(
  { name, objects, base, bootstrapDump }: Omit<WorldRecording, "gateway" | "cases">,
  release: Release,
) {
  const { schema } = release;
  const normal = resourceTypes.map((type) => [
    type,
    base[type].map((json) => normaliseTrusted(json, schema.resource(type), schema)),
  ]);
  const config = Snapshot.of(Object.fromEntries(normal));
  const listeners = new Map(config.all("Listener").map((active) => [active.name, { active }]));
  const dump = {
    ...(await readDump({ configs: [bootstrapDump] }, schema)),
    config,
    listeners,
    listed: new Set(resourceTypes),
  };
  const found = { kind: "found", base: { config, origin: "file" } } as const;
  const world: World = {
    release,
    schema,
    controller: controllerOf(),
    objects: new MemoryStore(objects),
    bases: {
      current: async () => found,
      whatIf: async (_changes, gateways) =>
        new Map(gateways.map((gateway) => [gateway, { before: found, after: found }])),
    },
    proxies: { current: async () => ({ proxies: [{ name, dump }], problems: [] }) },
    options: {},
    now: Date.now(),
  };
  return { world, config };
}

/** Both sides are written by the protobuf library, so that the comparison does not lean on our own normal form. */
function sameConfig({ policy, changes }: Case, base: Snapshot, schema: Schema) {
  const ours = replay(base, [policyOf(policy)], schema).config.changesSince(base);
  const rewritten = (type, json) =>
    json && jsonOf(schema, type, fromJson(schema.resource(type), json, { registry: schema.registry }));
  const matches = ({ type, name, resource }) =>
    ours.some(
      (change) =>
        change.type === type && change.name === name && equal(rewritten(type, change.after), rewritten(type, resource)),
    );
  return ours.length === changes.length && changes.every(matches);
}

/** Envoy counts the listeners that it updated in place, and such an update drains only the chains that it took away. */
function sameDrain({ outcome, changes }: Case, { drains }: Verdict, base: Snapshot) {
  if (outcome.kind !== "applied") return true;
  const chainsOf = (listener) => [...objectsAt(listener, "filter_chains"), listener?.default_filter_chain];
  const keptEveryChain = changes.filter(({ type, name, resource }) => {
    const before = type === "Listener" && base.get(type, name);
    const kept =
      before && chainsOf(before).every((chain) => !chain || chainsOf(resource).some((now) => equal(chain, now)));
    return kept && !drains.some(({ listener, scope }) => listener === name && scope === "listener");
  });
  const count = (wanted: string) => drains.filter(({ scope }) => scope === wanted).length;
  const chains = count("filter-chains");
  return (
    count("listener") === outcome.replaced &&
    chains <= outcome.inPlace &&
    outcome.inPlace <= chains + keptEveryChain.length
  );
}

/** Reviews each recorded policy, and compares the verdict with what the real programs did. */
export async function judge(recording: WorldRecording, release: Release, envoy?: RealEnvoy): Promise<Result[]> {
  const { world: byRules, config } = await worldOf(recording, release);
  const world = { ...byRules, envoy };
  const results: Result[] = [];
  for (const recorded of recording.cases) {
    const verdict = await review({ change: { after: recorded.policy } }, world, new AbortController().signal);
    const doubts = verdict.findings.filter((finding) => finding.category === "unverified");
    const answer = !verdict.allowed ? "denied" : doubts.length > 0 ? "unverified" : "admitted";
    const { kind } = recorded.outcome;
    const checks: [Disagreement, boolean][] = [
      ["false denial", kind === "applied" && answer === "denied"],
      [
        "missed refusal",
        kind === "gateway-rejects" ? answer !== "denied" : kind !== "applied" && answer === "admitted",
      ],
      ["different config", !sameConfig(recorded, config, release.schema)],
      ["different drain", verdict.allowed && !sameDrain(recorded, verdict, config)],
    ];
    results.push({
      ...recorded,
      world: recording.name,
      answer,
      findings: (verdict.allowed ? doubts : verdict.findings.filter(isError)).map(explain),
      drains: verdict.drains,
      disagreements: checks.filter(([, disagrees]) => disagrees).map(([name]) => name),
    });
  }
  return results;
}

import { parse } from "yaml";
import { explain, isError } from "../../../src/findings/finding.js";
import { controllerOf } from "../../../src/kube/controller.js";
import { keyOf, type KubeObject } from "../../../src/kube/object.js";
import type { MemoryStore } from "../../../src/kube/store.js";
import { equal } from "../../../src/lib/json.js";
import type { Release } from "../../../src/release/release.js";
import type { World } from "../../../src/review/ports.js";
import { review } from "../../../src/review/review.js";
import { controllerNamespace, controllerObjects } from "../../e2e/stack/index.js";
import { realTwin } from "../../twin/real-twin.js";
import type { Answer } from "../judge.js";
import { settingsFor } from "./cluster.js";
import type { Run } from "./record.js";
import type { Case, Scenario } from "./recording.js";

export interface Result extends Case {
  readonly answer: Answer;
  /** The errors behind a denial, or else every finding. */
  readonly findings: readonly string[];
}

function replaceObjects(store: MemoryStore, objects: readonly KubeObject[]) {
  const wanted = new Set(objects.map(keyOf));
  for (const object of store.kinds().flatMap((kind) => store.list(kind)))
    if (!wanted.has(keyOf(object))) store.delete(object);
  for (const object of objects)
    if (!equal(store.get(object.kind, object.metadata.namespace, object.metadata.name), object)) store.put(object);
}

function controllerFor(release: Release) {
  const [{ data }] = controllerObjects(settingsFor(release));
  return controllerOf(parse(data["envoy-gateway.yaml"]), controllerNamespace, release.version);
}

/** Reviews each change as the webhook does: with a twin, and without Secrets. No proxy is read. */
export async function judge(scenarios: readonly Scenario[], { release, progress, envoy }: Run): Promise<Result[]> {
  const { schema } = release;
  const controller = controllerFor(release);
  const { twin, store, stop } = await realTwin([], { controller: () => controller });
  const proxies = { current: async () => ({ proxies: [], problems: [] }) };
  const results: Result[] = [];
  for (const { stored, cases } of scenarios.filter(({ cases }) => cases.length > 0)) {
    replaceObjects(store, stored);
    for (const recorded of cases) {
      const world: World = {
        release,
        schema,
        controller,
        objects: store,
        bases: twin,
        proxies,
        envoy,
        options: {},
        now: Date.now(),
      };
      const { allowed, findings } = await review({ change: recorded.change }, world, new AbortController().signal);
      const isUnverified = findings.some(({ category }) => category === "unverified");
      results.push({
        ...recorded,
        answer: !allowed ? "denied" : isUnverified ? "unverified" : "admitted",
        findings: (allowed ? findings : findings.filter(isError)).map(explain),
      });
      progress("patchwarden");
    }
  }
  await stop();
  return results;
}

import { annotation, type KubeObject } from "../kube/object.js";
import { Budget, LimitExceeded } from "../lib/budget.js";
import { canonicalText, equal, listAt, valueAt, type Json } from "../lib/json.js";
import { listed, nearest, quoted } from "../lib/text.js";
import type { Patch } from "../patch/policy.js";
import { limits } from "../patch/replay.js";
import type { Schema } from "../xds/schema.js";
import type { Snapshot } from "../xds/snapshot.js";
import { annotationPlace, expansionPlace, templateKind, templateUsedBy } from "./annotations.js";
import { confine } from "./confine.js";
import { entryOf, patchesIn } from "./entries.js";
import { compileMerge } from "./merge/compile.js";
import { mergesIn, parseMerge, type Merge } from "./merge/parse.js";
import { ExpansionError, MissingTarget, orProblem, yamlAnnotation } from "./problem.js";
import { recordOf } from "./record.js";
import { templatePlace, valuesFor } from "./template/parameters.js";
import { withoutUnsetReplaces } from "./template/replaces.js";
import { substitute } from "./template/substitute.js";
import { advance, benchFor, type Bench, type Cluster } from "./trial.js";

/** What a policy's annotations ask for, checked as far as that is possible without a gateway's config. */
export interface Plan {
  readonly jsonPatches: readonly Json[];
  readonly merges: readonly Merge[];
}

function withinLimits<T>(place: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof LimitExceeded)
      throw new ExpansionError(place, error.message, "select less, or split the policy");
    throw error;
  }
}

const parseMerges = (items: readonly Json[], place: string, schema: Schema, budget: Budget): Merge[] =>
  items.map((item, index) => parseMerge(item, `${place}.merges[${index}]`, schema, budget));

/** The API server would refuse or prune anything else, and what it stored would then not be the expansion. */
function checkedEntry(entry: Json, place: string): Json {
  const [patch] = patchesIn({ apiVersion: "", kind: "", metadata: { name: "" } }, [entry]);
  if (patch?.type && patch.op && equal(entryOf(patch), entry)) return entry;
  const fix = "give type (a resource's type URL), name and operation (op, and any of path, jsonPath, from and value)";
  throw new ExpansionError(place, "it is not an entry of an EnvoyPatchPolicy's jsonPatches", fix);
}

export function planTemplate(template: KubeObject, given: Json, place: string, schema: Schema): Plan {
  const values = valuesFor(template, given, place);
  const budget = new Budget(limits.stepsPerOperation);
  const filled = (key: string): readonly Json[] => listAt(substitute(valueAt(template, "spec", key), values, budget));
  return withinLimits(place, () => ({
    jsonPatches: filled("jsonPatches").map((entry, index) =>
      checkedEntry(entry, `${templatePlace(template)}.jsonPatches[${index}]`),
    ),
    merges: parseMerges(
      filled("merges").map((merge) => withoutUnsetReplaces(merge, valueAt(template, "spec", "merges"))),
      templatePlace(template),
      schema,
      budget,
    ),
  }));
}

function templateNamed(name: string, { objects, shippedTemplates = () => [] }: Cluster): KubeObject {
  const template =
    objects.get(templateKind, undefined, name) ?? shippedTemplates().find(({ metadata }) => metadata.name === name);
  if (template) return template;
  const all = [...objects.list(templateKind), ...shippedTemplates()];
  const names = [...new Set(all.map(({ metadata }) => metadata.name))].sort();
  const meant = nearest(name, names);
  const fix = meant ? `write ${meant}` : names.length > 0 ? `use one of: ${listed(names)}` : "install the template";
  throw new MissingTarget(annotationPlace("template"), `there is no PatchTemplate ${quoted(name)}`, fix);
}

function planOwnMerges(policy: KubeObject, schema: Schema): Merge[] {
  if (annotation(policy, "merge") === undefined) return [];
  const place = annotationPlace("merge");
  const items = mergesIn(yamlAnnotation(policy, "merge"), place);
  return withinLimits(place, () => parseMerges(items, place, schema, new Budget(limits.stepsPerOperation)));
}

/** Throws ExpansionError. */
export function planOf(policy: KubeObject, cluster: Cluster): Plan {
  const merges = planOwnMerges(policy, cluster.schema);
  const name = templateUsedBy(policy);
  if (name === undefined) return { jsonPatches: [], merges };
  const given = yamlAnnotation(policy, "parameters");
  const plan = planTemplate(templateNamed(name, cluster), given, annotationPlace("parameters"), cluster.schema);
  return { ...plan, merges: [...plan.merges, ...merges] };
}

/** The entries to put after the author's `own`. Each merge sees what came before it. Throws ExpansionError. */
function expand(policy: KubeObject, plan: Plan, own: readonly Json[], start: Bench, confined: boolean): Json[] {
  // An entry that the author already has is not added twice, and so is never taken for a generated one later.
  const written = new Set(own.map(canonicalText));
  const isNew = (entry: Json): boolean => !written.has(canonicalText(entry));
  const tied = (patch: Patch, bench: Bench): Patch => (confined && confine(patch, bench)?.patch) || patch;
  return withinLimits(expansionPlace(policy), () => {
    const entries = patchesIn(policy, plan.jsonPatches)
      .map((patch, index) => (patch.draft ? (plan.jsonPatches[index] ?? null) : entryOf(tied(patch, start))))
      .filter(isNew);
    let pending = patchesIn(policy, [...own, ...entries]);
    let bench = start;
    for (const merge of plan.merges) {
      bench = pending.reduce(advance, bench);
      const patches = compileMerge({ ...merge, confined }, bench.namespace, bench);
      const added = patches.map((patch) => entryOf(tied(patch, bench))).filter(isNew);
      if (own.length + entries.length + added.length > limits.operations)
        throw new LimitExceeded(`it expands to more than ${limits.operations} operations`);
      entries.push(...added);
      pending = patchesIn(policy, added);
    }
    return entries;
  });
}

/** The entries that a policy's annotations stand for now. `config` is what the policies before it leave. */
export const expansionOn = (
  policy: KubeObject,
  own: readonly Json[],
  config: Snapshot,
  cluster: Cluster,
  confined = recordOf(policy).modes.includes("confine"),
): Json[] | ExpansionError =>
  orProblem(() => expand(policy, planOf(policy, cluster), own, benchFor(policy, config, cluster), confined));

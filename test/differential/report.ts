import { oneLine } from "../../src/lib/text.js";
import type { Answer, Disagreement, Result } from "./judge.js";

const answers: Answer[] = ["denied", "unverified", "admitted"];
const kinds: Disagreement[] = ["false denial", "missed refusal", "different config", "different drain"];

const failsOnlyInEnvoy = ({ outcome }: Result) => outcome.kind !== "applied" && outcome.kind !== "gateway-rejects";

/** Envoy's reason is a module or a path. */
const lacksFile =
  /\/scratch\b|Failed to load dynamic module|Remote module not cached|Wasm|Invalid path|Environment variable/;

/** Envoy fails on the content of a file or variable that the patch names, and would load the right one. */
function failsOnContent({ outcome, policy, findings }: Result) {
  const patches = JSON.stringify(policy);
  const isNamed = findings.some((finding) => /PW830|PW831.*(environment has|depends on the proxy)/.test(finding));
  if (outcome.kind === "envoy-stalls") return isNamed && patches.includes("ProcessRateLimitFilter");
  if (outcome.kind === "envoy-crashes") return isNamed && outcome.reason.includes("Illegal Zstd dictionary");
  if (outcome.kind !== "envoy-rejects" || /module sources|DataSource case/.test(outcome.reason)) return false;
  if (outcome.reason.includes("Unable to parse proto descriptor") && patches.includes('"proto_descriptor":'))
    return true;
  return isNamed && /"(filename|environment_variable)":/.test(patches);
}

const dependsOnProxyFiles = (result: Result) =>
  result.answer === "unverified" &&
  ((result.outcome.kind === "envoy-rejects" && lacksFile.test(result.outcome.reason)) || failsOnContent(result));

const share = (part: number, whole: number) => `${part} (${whole === 0 ? "0.0" : ((100 * part) / whole).toFixed(1)}%)`;

function groupBy<T>(items: readonly T[], keyOf: (item: T) => string) {
  const groups = new Map<string, T[]>();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return [...groups].sort(([, a], [, b]) => b.length - a.length);
}

/** A Markdown table of real outcomes against our answers. */
export function summary(results: readonly Result[]) {
  const row = ([name, group]: [string, readonly Result[]]) => {
    const counts = answers.map((wanted) => share(group.filter(({ answer }) => answer === wanted).length, group.length));
    return `| ${[name, share(group.length, results.length), ...counts].join(" | ")} |`;
  };
  const count = (kind: Disagreement) => results.filter(({ disagreements }) => disagreements.includes(kind)).length;
  return [
    `| Real outcome | Patches | ${answers.join(" | ")} |`,
    `|${" --- |".repeat(5)}`,
    ...groupBy(results, ({ outcome }) => outcome.kind).map(row),
    row(["any failure in Envoy", results.filter(failsOnlyInEnvoy)]),
    row(["of which for the proxy's files or modules", results.filter(dependsOnProxyFiles)]),
    row(["of which the rest", results.filter((result) => failsOnlyInEnvoy(result) && !dependsOnProxyFiles(result))]),
    "",
    kinds.map((kind) => `${kind}: ${count(kind)}`).join(", "),
  ].join("\n");
}

/** What a case shows, without the names and numbers that differ from case to case. */
function gist({ outcome, findings }: Result, kind: Disagreement) {
  const text =
    kind === "false denial" ? findings[0].replace(/ spec\S*:| Fix: .*/g, "") : (outcome.reason ?? outcome.kind);
  const general = text
    .replace(/^Error adding\/updating \S+ \S+ /, "")
    .replace(/goo\.gle\/debug.*/s, "")
    .replace(/"[^"]*"/g, '"…"')
    .replace(/\d+(?![\d\]])\b/g, "N");
  return oneLine(general).slice(0, 240);
}

/** The disagreements, grouped by kind and cause, with the numbers of their cases. */
export const disagreements = (results: readonly Result[]) =>
  kinds.flatMap((kind) =>
    groupBy(
      results.filter((result) => result.disagreements.includes(kind)),
      (result) => gist(result, kind),
    ).map(
      ([cause, group]) =>
        `${kind} [${group
          .map(({ number }) => number)
          .slice(0, 4)
          .join(" ")}] ×${group.length}: ${cause}`,
    ),
  );

/** Leaves out the failures that the proxy's files or modules decide. */
export const isUndenied = (result: Result) =>
  failsOnlyInEnvoy(result) && result.answer !== "denied" && !dependsOnProxyFiles(result);

export const details = ({ number, world, policy, outcome, answer, findings, drains, disagreements }: Result) =>
  [
    `case ${number} in ${world}: ${disagreements.join(", ") || "agreed"}`,
    JSON.stringify(policy.spec.jsonPatches),
    `real: ${JSON.stringify(outcome)}`,
    `ours: ${[answer, ...drains.map(({ listener, scope }) => `${listener} drains: ${scope}`)].join("; ")}`,
    ...findings,
  ].join("\n  ");

/** No false denial, no wrong config or drain, nothing missed that Envoy Gateway refuses, and 99% of what Envoy refuses. */
export function passes(results: readonly Result[]) {
  const refusals = results.filter(failsOnlyInEnvoy);
  const tolerated = refusals.filter(({ disagreements }) => disagreements.join() === "missed refusal");
  const disagreeing = results.filter(({ disagreements }) => disagreements.length > 0);
  return disagreeing.length === tolerated.length && tolerated.length <= refusals.length / 100;
}

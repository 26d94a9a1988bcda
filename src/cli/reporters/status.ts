import colors from "picocolors";
import type { PodStatus, PolicyStatus, ResourceStatus, State } from "../../features/status/policy.js";
import { oneLine, quoted } from "../../lib/text.js";

function painted(state: State): string {
  if (state === "applied" || state === "probable") return colors.green(state);
  return state === "rejected" || state === "failed" ? colors.red(state) : colors.yellow(state);
}

const presences = { present: "has the patch", absent: "lacks the patch", unknown: "may have the patch" };

function resourceLines(resource: ResourceStatus): string[] {
  const { type, name, updateSuccess, updateRejected, rejection } = resource;
  const copies = (["active", "warming", "draining"] as const).flatMap((copy) => {
    const presence = resource[copy];
    return presence ? `${copy} ${presences[presence]}` : [];
  });
  const counters = Object.entries({ update_success: updateSuccess, update_rejected: updateRejected })
    .filter(([, count]) => count !== undefined)
    .map(([counter, count]) => `${counter} ${count}`);
  return [
    `${type} ${quoted(name)}: ${copies.join(", ") || "the proxy has none"}`,
    ...(counters.length > 0 ? [`  ${counters.join(", ")}`] : []),
    ...(rejection === undefined ? [] : [`  rejected: ${rejection}`]),
  ];
}

function podLines({ pod, terminating, state, hiddenDrains, resources }: PodStatus): string[] {
  const details = resources.flatMap(resourceLines);
  if (hiddenDrains > 0) details.push(`draining listeners or filter chains that Envoy does not show: ${hiddenDrains}`);
  return [
    `  ${oneLine(pod)}${terminating ? " (terminating)" : ""}: ${painted(state)}`,
    ...details.map((line) => `    ${oneLine(line)}`),
  ];
}

export function statusText(statuses: readonly PolicyStatus[]): string {
  const lines = statuses.flatMap(({ policy, gateway, state, notes, pods }) => [
    `${oneLine(`${policy} on ${gateway}`)}: ${painted(state)}`,
    ...notes.map((note) => `  ${oneLine(note)}`),
    ...pods.flatMap(podLines),
  ]);
  return `${lines.join("\n") || "There are no patch policies."}\n`;
}

export const statusJson = (policies: readonly PolicyStatus[]): string => `${JSON.stringify({ policies }, null, 2)}\n`;

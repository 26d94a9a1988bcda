import { styleText } from "node:util";
import type { Rejection } from "../../features/status/rejections.js";
import { counted, listed, oneLine, quoted } from "../../lib/text.js";

function rejectionLines({ gateway, type, name, pods, reason, changed, cure }: Rejection): string[] {
  const changes = changed.map(({ kind, name, change }) => `${kind} ${name} was ${change}`);
  const details = [
    `reason: ${reason}`,
    ...(changes.length > 0 ? [`since the last known good state: ${listed(changes)}`] : []),
    `cure: ${cure}`,
  ];
  return [
    styleText("red", oneLine(`${gateway}: ${type} ${quoted(name)} is rejected by ${counted(pods.length, "pod")}`)),
    ...details.map((line) => `  ${oneLine(line)}`),
  ];
}

export const rejectionsText = (rejections: readonly Rejection[]): string =>
  rejections
    .flatMap(rejectionLines)
    .map((line) => `${line}\n`)
    .join("");

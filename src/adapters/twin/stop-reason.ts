import type { FalseCondition } from "../../kube/condition.js";
import { withTimeout } from "../../lib/deadline.js";
import type { BaseLookup } from "../../review/ports.js";
import { mentionsStandIn, missingParameters, subjectKeyOf } from "./conditions.js";
import type { Connection } from "./connection.js";
import { awaitLogged, stopReasonIn } from "./process/log.js";
import type { View } from "./view/view.js";

/** Why a view has no config. */
export type NoConfig = Extract<BaseLookup, { reason: string }>;

const logDelayMs = 2000;

/** Envoy Gateway keeps a Gateway that it does not accept as it was. One with invalid listeners still gets config. */
export function notAccepted(view: View, conditions: readonly FalseCondition[]): NoConfig | undefined {
  const refusal = conditions.find(
    ({ kind, listener, type, reason }) =>
      kind === "Gateway" && !listener && type === "Accepted" && reason !== "ListenersNotValid",
  );
  if (!refusal) return undefined;
  const holders = [subjectKeyOf(refusal), `GatewayClass ${view.className}`].flatMap((id) => view.objects.get(id) ?? []);
  const missing = holders.map((holder) => missingParameters(holder, view)).find((id) => id !== undefined);
  const reason = `${subjectKeyOf(refusal)} is not accepted (${refusal.reason}): ${refusal.message}`;
  return { kind: "stopped", reason, ...(missing && { missing }) };
}

/**
 * For the only gateway of a round that began at `since`. Undefined unless the twin's log or its counters show that it
 * failed, since a snapshot can also be missing because the stream that asks for it was late.
 */
export async function failedTranslation(
  connection: Connection,
  since: Date,
  panicked: boolean,
): Promise<NoConfig | undefined> {
  const logged = await withTimeout(logDelayMs, connection.signal, (signal) =>
    awaitLogged(connection.host.readLog, stopReasonIn, since, signal),
  );
  const { failures } = await connection.newFailures();
  const unlogged = `it ${panicked ? "panics" : "fails"} while translating; the twin's log has the cause`;
  const reason = logged ?? (panicked || failures > 0 ? unlogged : undefined);
  if (reason === undefined) return undefined;
  return mentionsStandIn(reason)
    ? { kind: "unknown", reason: `the twin cannot translate one of its stand-ins: ${reason}` }
    : { kind: "stopped", reason };
}

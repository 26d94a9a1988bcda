import { stringAt, type JsonObject } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import type { Outcome } from "../../patch/operation.js";
import type { Patch } from "../../patch/policy.js";
import {
  bindsPort,
  chainServes,
  chainsOf,
  isUdp,
  listenerName,
  listenerServes,
  sectionNamed,
  trafficListeners,
} from "../topology.js";
import type { Bench, Rewrite } from "../trial.js";

/** A name under XDSNameSchemeV2. */
const byPort = /^(tcp|udp|http)-(\d+)$/;

function listenersByPort(kind: string, port: number, { config }: Bench): JsonObject[] {
  return trafficListeners(config).filter(
    (listener) => bindsPort(listener, port) && isUdp(listener) === (kind === "udp"),
  );
}

/** The default scheme names a listener after the first Gateway listener on its port, and no other. */
function listenersBySection(name: string, bench: Bench): JsonObject[] {
  const candidates = trafficListeners(bench.config).filter((listener) => byPort.test(listenerName(listener)));
  const leading = (id: string, quic: boolean): JsonObject[] => {
    const section = sectionNamed(id, bench);
    return candidates.filter((listener) => {
      const [first] = chainsOf(listener, bench.config);
      if (!first) return !quic && listenerServes(listener, section, bench.config);
      return isUdp(listener) === quic && chainServes(first, listener, section);
    });
  };
  return [...leading(name, false), ...(name.endsWith("-quic") ? leading(name.slice(0, -"-quic".length), true) : [])];
}

function namesFor({ type, name }: Patch, bench: Bench): string[] {
  const [, kind, port] = byPort.exec(name) ?? [];
  const listeners = kind ? listenersByPort(kind, Number(port), bench) : listenersBySection(name, bench);
  if (type === "Listener" && kind !== "http") return listeners.map(listenerName);
  if (type !== "RouteConfiguration" || (kind ?? "http") !== "http") return [];
  return listeners
    .flatMap((listener) => chainsOf(listener, bench.config))
    .flatMap(({ isDefault, routeTable }) => (isDefault && stringAt(routeTable, "name")) || []);
}

/** A listener or route table named as the other naming scheme would name it. */
export function otherNameScheme(patch: Patch, outcome: Outcome, bench: Bench): Rewrite | undefined {
  const [name, another] = outcome.kind === "not-found" ? namesFor(patch, bench) : [];
  if (name === undefined || another !== undefined || byPort.test(name) === byPort.test(patch.name)) return undefined;
  const isSeen = patch.type && bench.redactor.mayNameResource(patch.type, name);
  const reason = `${quoted(patch.name)} is named ${isSeen ? quoted(name) : "otherwise"} in this naming scheme`;
  return { patch: { ...patch, name }, reason };
}

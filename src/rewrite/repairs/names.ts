import type { JsonObject } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import type { Outcome } from "../../patch/operation.js";
import type { Patch } from "../../patch/policy.js";
import { bindsPort, listenerServes, managerServes, sectionNamed } from "../../traffic/sections.js";
import { isUdpListener, listenerName, managersOf, routeTableName } from "../../traffic/walk.js";
import { parsePortName, parseQuicName, type PortName } from "../../xds/names.js";
import { trafficListeners, type Bench, type Rewrite } from "../trial.js";

const isPortName = (name: string): boolean => parsePortName(name) !== undefined;

const listenersByPort = ({ protocol, port }: PortName, bench: Bench): JsonObject[] =>
  trafficListeners(bench).filter(
    (listener) => bindsPort(listener, port) && isUdpListener(listener) === (protocol === "udp"),
  );

/** The default scheme names a listener after the first Gateway listener on its port, and no other. */
function listenersBySection(name: string, bench: Bench): JsonObject[] {
  const candidates = trafficListeners(bench).filter((listener) => isPortName(listenerName(listener)));
  const leading = (id: string, quic: boolean): JsonObject[] => {
    const section = sectionNamed(id, bench.gateway, bench.cluster);
    return candidates.filter((listener) => {
      const [first] = managersOf(listener);
      if (!first) return !quic && listenerServes(listener, section, bench.config);
      return isUdpListener(listener) === quic && managerServes(first, section, bench.config);
    });
  };
  const tcpName = parseQuicName(name);
  return [...leading(name, false), ...(tcpName === undefined ? [] : leading(tcpName, true))];
}

function namesFor({ type, name }: Patch, bench: Bench): string[] {
  const byPort = parsePortName(name);
  const listeners = byPort ? listenersByPort(byPort, bench) : listenersBySection(name, bench);
  if (type === "Listener" && byPort?.protocol !== "http") return listeners.map(listenerName);
  if (type !== "RouteConfiguration" || (byPort && byPort.protocol !== "http")) return [];
  return listeners
    .flatMap(managersOf)
    .flatMap((manager) => (manager.chain.isDefault && routeTableName(manager)) || [])
    .filter((table) => bench.config.count(type, table) > 0);
}

/** A listener or route table named as the other naming scheme would name it. */
export function otherNameScheme(patch: Patch, outcome: Outcome, bench: Bench): Rewrite | undefined {
  const [name, another] = outcome.kind === "not-found" ? namesFor(patch, bench) : [];
  if (name === undefined || another !== undefined || isPortName(name) === isPortName(patch.name)) return undefined;
  const isSeen = patch.type && bench.redactor.mayNameResource(patch.type, name);
  const reason = `${quoted(patch.name)} is named ${isSeen ? quoted(name) : "otherwise"} in this naming scheme`;
  return { patch: { ...patch, name }, reason };
}

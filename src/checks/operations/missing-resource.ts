import type { Redactor } from "../../findings/redactor.js";
import { numberAt } from "../../lib/json.js";
import { byNearness, listed, quoted } from "../../lib/text.js";
import { isTypoOf } from "../../lib/typo.js";
import type { Patch } from "../../patch/policy.js";
import type { Simulation } from "../../patch/simulation.js";
import { staticNames } from "../../xds/bootstrap.js";
import { isReadinessListener } from "../../xds/names.js";
import { resourceTypes, resourceTypeUrl, type ResourceType } from "../../xds/resource.js";
import type { Snapshot } from "../../xds/snapshot.js";
import type { PointerWording } from "./pointer.js";

/** "use …" with the names that the redactor may see, nearest first. */
function suggestNames(type: ResourceType, name: string, config: Snapshot, redactor: Redactor): string | undefined {
  const visible = config
    .names(type)
    .filter((known) => redactor.mayNameResource(type, known) && !isReadinessListener(known));
  const [best, ...others] = byNearness(name, visible).map((candidate) => candidate.name);
  return best && `use ${quoted(best)}${others.length > 0 ? `, or another of ${listed(others, 3)}` : ""}`;
}

export function describeMissingResource(
  { name }: Patch,
  type: ResourceType,
  config: Snapshot,
  simulation: Simulation,
  redactor: Redactor,
): PointerWording {
  const cause = `gateway ${simulation.gateway} has no ${type} named ${quoted(name)}`;
  const suggestion = suggestNames(type, name, config, redactor) ?? "use a name that `patchwarden render` lists";
  if (staticNames(simulation.bootstrap, type).includes(name)) {
    return {
      cause: `${type} ${quoted(name)} is part of the proxy's bootstrap, which no policy can patch`,
      fix: "change it with spec.bootstrap of the EnvoyProxy",
    };
  }
  if (name.includes("*"))
    return {
      cause: `${cause}; names are exact, with no wildcards`,
      fix: `write one operation for each: ${suggestion}`,
    };
  const meant = config.names(type).find((known) => isTypoOf(name, known) && redactor.mayNameResource(type, known));
  if (meant) return { cause, fix: `use ${quoted(meant)}` };
  const otherType = resourceTypes.find(
    (other) => config.count(other, name) > 0 && redactor.mayNameResource(other, name),
  );
  const hint =
    schemeHint(name, type, config, redactor) ??
    (otherType && `${suggestion}; or set type to ${resourceTypeUrl(otherType)}`);
  return { cause, fix: hint ?? suggestion, targetMayCome: true };
}

function schemeHint(name: string, type: ResourceType, config: Snapshot, redactor: Redactor): string | undefined {
  if (type !== "Listener" && type !== "RouteConfiguration") return undefined;
  const listeners = config.names("Listener");
  const byPort = listeners.filter((known) => /^(tcp|udp)-\d+$/.test(known));
  if (name.endsWith("-quic") && byPort.length === 0)
    return "enable http3 in a ClientTrafficPolicy first, or drop the operation";
  if (name.includes("/") && byPort.length > 0) {
    const names = config
      .names(type)
      .filter((known) => redactor.mayNameResource(type, known) && !isReadinessListener(known));
    return `this controller names by port (XDSNameSchemeV2): use one of ${listed(names.map(quoted))}`;
  }
  const port = Number(/^(?:tcp|udp|https?)-(\d+)$/.exec(name)?.[1]);
  // Envoy Gateway binds a port below 1024 at 10000 more.
  const meant = listeners.find((known) =>
    [port, port + 10_000].includes(
      numberAt(config.get("Listener", known), "address", "socket_address", "port_value") ?? 0,
    ),
  );
  if (!meant || byPort.length > 0 || !redactor.mayNameResource("Listener", meant)) return undefined;
  return `this controller does not name by port (XDSNameSchemeV2 is off): use ${quoted(meant)}`;
}

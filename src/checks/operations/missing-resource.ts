import type { Redactor } from "../../findings/redactor.js";
import { byNearness, listed, quoted } from "../../lib/text.js";
import { isTypoOf } from "../../lib/typo.js";
import type { Patch } from "../../patch/policy.js";
import type { Simulation } from "../../patch/simulation.js";
import { bindsPort } from "../../traffic/sections.js";
import { staticNames } from "../../xds/bootstrap.js";
import { hasParts, isReadinessListener, parsePortName, parseQuicName } from "../../xds/names.js";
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
  const byPort = listeners.filter((known) => parsePortName(known));
  if (parseQuicName(name) !== undefined && byPort.length === 0)
    return "enable http3 in a ClientTrafficPolicy first, or drop the operation";
  if (hasParts(name) && byPort.length > 0) {
    const names = config
      .names(type)
      .filter((known) => redactor.mayNameResource(type, known) && !isReadinessListener(known));
    return `this controller names by port (XDSNameSchemeV2): use one of ${listed(names.map(quoted))}`;
  }
  // No scheme has `https-443`, but people write it.
  const port = parsePortName(name.replace(/^https-/, "http-"))?.port;
  const meant = listeners.find((known) => bindsPort(config.get("Listener", known) ?? {}, port));
  if (!meant || byPort.length > 0 || !redactor.mayNameResource("Listener", meant)) return undefined;
  return `this controller does not name by port (XDSNameSchemeV2 is off): use ${quoted(meant)}`;
}

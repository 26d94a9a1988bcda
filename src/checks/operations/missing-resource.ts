import { insteadOf } from "../../findings/not-found.js";
import type { Redactor } from "../../findings/redactor.js";
import { listed, quoted } from "../../lib/text.js";
import { isTypoOf } from "../../lib/typo.js";
import type { Patch } from "../../patch/policy.js";
import type { Simulation } from "../../patch/simulation.js";
import { isSuspendedName } from "../../rewrite/suspended.js";
import { bindsPort } from "../../traffic/sections.js";
import { staticNames } from "../../xds/bootstrap.js";
import { hasParts, isReadinessListener, parsePortName, parseQuicName } from "../../xds/names.js";
import { resourceTypes, resourceTypeUrl, type ResourceType } from "../../xds/resource.js";
import type { Snapshot } from "../../xds/snapshot.js";
import type { PointerWording } from "./pointer.js";

/** The names that the reader may see, and of which a patch can make use. */
const visibleNames = (type: ResourceType, config: Snapshot, redactor: Redactor): string[] =>
  config.names(type).filter((known) => redactor.mayNameResource(type, known) && !isReadinessListener(known));

export function describeMissingResource(
  { name }: Patch,
  type: ResourceType,
  config: Snapshot,
  simulation: Simulation,
  redactor: Redactor,
): PointerWording {
  if (isSuspendedName(name))
    return {
      cause:
        "patchwarden suspended this operation, since Envoy would have refused it together with the platform's change",
      fix: "remove it, or apply the policy as you wrote it to see whether they still clash",
    };
  const cause = `gateway ${simulation.gateway} has no ${type} named ${quoted(name)}`;
  const visible = visibleNames(type, config, redactor);
  const suggestion = insteadOf(name, visible) ?? "use a name that `patchwarden ls` lists";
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
  if (visible.some((known) => isTypoOf(name, known))) return { cause, fix: suggestion };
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
    const names = visibleNames(type, config, redactor);
    return `this controller names by port (XDSNameSchemeV2): use one of ${listed(names.map(quoted))}`;
  }
  // No scheme has `https-443`, but people write it.
  const port = parsePortName(name.replace(/^https-/, "http-"))?.port;
  const meant = listeners.find((known) => bindsPort(config.get("Listener", known) ?? {}, port));
  if (!meant || byPort.length > 0 || !redactor.mayNameResource("Listener", meant)) return undefined;
  return `this controller does not name by port (XDSNameSchemeV2 is off): use ${quoted(meant)}`;
}

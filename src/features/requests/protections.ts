import { holdsPlaceholder } from "../export/faults.js";
import { objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { mapObjects } from "../../lib/map-objects.js";
import { splitPath } from "../../traffic/request/request.js";
import type { Protection } from "../../traffic/table/types.js";
import { answerFor, stubbed, type Stub } from "./backends.js";
import type { Probe, Subject } from "./probe.js";

/** The stubs of the services that a filter's config names. */
export function stubsCalledBy(config: JsonObject, subject: Subject): Stub[] {
  const clusters = new Set<string | undefined>();
  mapObjects(config, (node) => (clusters.add(stringAt(node, "cluster") ?? stringAt(node, "cluster_name")), node));
  return [...stubbed(subject).stubs.values()].filter(({ cluster }) => clusters.has(cluster));
}

/** False only where the request has nothing that the filter could take for a credential. */
export function mayHaveCredential({ request, claims }: Probe, config: JsonObject): boolean {
  const text = JSON.stringify(config).toLowerCase();
  const names = [...request.headers.map(([name]) => name), ...new URLSearchParams(splitPath(request.path)[1]).keys()];
  const isRead = (name: string): boolean =>
    ["authorization", "cookie", "access_token"].includes(name) || text.includes(JSON.stringify(name));
  return claims !== undefined || names.some((name) => isRead(name.toLowerCase()));
}

const signedToken = /eyJ[\w-]*\.[\w-]+\.[\w-]+/;

/** Why a 401 may be the work of a stand-in, and so proves nothing. */
export function doubtOnRefusal({ kind, filter }: Protection, probe: Probe, subject: Subject): string | undefined {
  const config = filter?.config ?? {};
  if (
    (kind === "basic-auth" || kind === "api-key") &&
    mayHaveCredential(probe, config) &&
    holdsPlaceholder(JSON.stringify(config))
  )
    return `the ${kind === "api-key" ? "API keys" : "passwords"} are not known; give a Secret with test values in the files`;
  if (kind !== "jwt" || !signedToken.test(JSON.stringify(probe.request))) return undefined;
  const keyless = stubsCalledBy({ providers: objectsAt(config, "providers") }, subject).find(
    (stub) => answerFor(stub, probe.stubs) === undefined,
  );
  return (
    keyless &&
    `the token's keys are not known; use claims, or give the key set as the body of a stub for ${keyless.backend}`
  );
}

/** The real service counts requests, which a stub does not. */
export function doubtOnLimit({ kind, filter }: Protection, probe: Probe, subject: Subject): string | undefined {
  if (kind !== "global-rate-limit" || (probe.repeat === 1 && probe.expect.status !== 429)) return undefined;
  const silent = stubsCalledBy(filter?.config ?? {}, subject).find((stub) => !answerFor(stub, probe.stubs));
  return (
    silent && `a service counts for the global rate limit; give its answer, 200 or 429, as a stub for ${silent.cluster}`
  );
}

import type { Passage } from "../../../src/traffic/request/follow.js";
import type { Request } from "../../../src/traffic/request/request.js";
import { backendsOf } from "../../../src/traffic/table/backends.js";
import type { Snapshot } from "../../../src/xds/snapshot.js";

/** OIDC is partial because a token passes it, and the probe for it sends none. */
const isPartial = ({ kind, gaps }) => kind !== "oidc" && gaps.includes("partial");

/** Whether the model says what happens, with nothing left to code, a service or chance but the draw of a backend. */
export const givesAnswer = ({ outcome, undecided, protections }: Passage) =>
  outcome.kind !== "unknown" && undecided.length === 0 && !protections.some(isPartial);

/** In the terms of the probes. Of two filters of one kind, the stricter shows. */
function expectedProtections({ protections, outcome }: Passage) {
  const of = (wanted: string) => protections.filter(({ kind }) => kind === wanted);
  const allHave = (kind: string, gap) => of(kind).every(({ gaps }) => gaps.includes(gap));
  const kinds = outcome.kind === "closed" ? [] : [...new Set(protections.map(({ kind }) => kind))];
  return kinds.flatMap((kind) => {
    if (kind === "client-certificate" && allHave(kind, "optional")) return [];
    if (kind === "jwt" && allHave(kind, "optional") && of("oidc").length === 0) return "jwt optional";
    return kind === "ext-auth" && allHave(kind, "fails-open") ? "ext-auth fails-open" : kind;
  });
}

/**
 * Whether the answer's headers tell the route. A request that is refused before routing gets those of a route that it never
 * took. A filter's answer gets them only on a route that forwards, and a preflight's never.
 */
function namesRoute({ path, outcome, route }: Passage) {
  if (outcome.kind !== "answer" || !outcome.reason.startsWith("filter ")) return path !== undefined;
  return route?.action.kind === "forward" && !outcome.reason.includes("CORS preflight");
}

/** Where what Envoy did is not what the model says. */
export function disagreements(request: Request, passage: Passage, { answer, protections }, config: Snapshot): string[] {
  const { outcome, route, entry } = passage;
  const found: string[] = [];
  const compare = (what: string, model, real) => {
    if (![model].flat().includes(real)) found.push(`${what}: the model says ${model}, and Envoy ${real}`);
  };
  compare("closed", outcome.kind === "closed", !answer);
  if (!answer || outcome.kind === "closed") return found;
  if (namesRoute(passage)) compare("route", route?.name ?? "none", answer["x-route"] ?? "none");
  if (outcome.kind === "answer") {
    // To a gRPC client Envoy answers 200, with a status of gRPC's own.
    const isGrpc = answer["grpc-status"] && request.headers.some(([, value]) => value === "application/grpc");
    if (!isGrpc) compare("status", outcome.status, Number(answer.status));
    compare("location", outcome.location ?? "none", answer.location ?? "none");
    compare("backend", "none", answer["x-service"] ?? "none");
  } else if (outcome.kind === "forward") {
    const targets = outcome.targets.filter(({ cluster }) => !entry?.manager || cluster === answer["x-cluster"]);
    if (entry?.manager)
      compare(
        "cluster",
        outcome.targets.map(({ cluster }) => cluster),
        answer["x-cluster"],
      );
    compare(
      "backend",
      backendsOf(targets, config).map(({ name }) => name),
      answer["x-service"],
    );
    compare("path", entry?.manager ? outcome.path : request.path, answer["x-path"]);
    if (outcome.host !== undefined) compare("host", outcome.host, answer["x-host"]);
  }
  compare("protections", `[${expectedProtections(passage).sort()}]`, `[${protections}]`);
  return found;
}

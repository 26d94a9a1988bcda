import { numberAt, objectAt, objectsAt, stringAt, type JsonObject } from "../../lib/json.js";
import { quoted } from "../../lib/text.js";
import { follow, type Outcome, type Passage } from "../../traffic/request/follow.js";
import { familyOf } from "../../traffic/table/filters.js";
import { protectionNames } from "../../traffic/table/protections.js";
import type { Protection, RunningFilter } from "../../traffic/table/types.js";
import { answerFor, stubbed, type Stub } from "./backends.js";
import { unknown, type Observation, type Probe, type Responder, type Subject } from "./probe.js";
import { doubtOnLimit, mayHaveCredential, stubsCalledBy } from "./protections.js";

const cannot = (reason: string): Observation => unknown(`${reason}. Fix: run it through Envoy, with --envoy BINARY`);

const ownAnswer = (status: number, location?: string): Observation => ({
  kind: "answered",
  status,
  headers: location === undefined ? {} : { location },
  body: "",
});

/** Undefined where the stubs differ, or take time, which a timeout may cut short. */
function statusOf(stubs: readonly Stub[], probe: Probe): number | undefined {
  const answers = stubs.map((stub) => answerFor(stub, probe.stubs));
  const [status, ...others] = new Set(answers.map((answer) => answer?.status ?? 200));
  return others.length === 0 && answers.every((answer) => !answer?.delayMs) ? status : undefined;
}

/** Whether something may have put a credential on the request before `filter` sees it. */
const followsMutation = (filter: RunningFilter, { entry, filters }: Passage): boolean =>
  entry?.manager?.node.early_header_mutation_extensions !== undefined ||
  filters
    .slice(0, filters.indexOf(filter))
    .some((earlier) => ["header_mutation", "ext_authz", "credential_injector"].includes(familyOf(earlier)));

/** The answer that a protection gives, or undefined where it lets the request by. `sent` counts the case's requests. */
function meet(
  protection: Protection,
  passage: Passage,
  probe: Probe,
  subject: Subject,
  sent: number,
): Observation | undefined {
  const { kind, gaps, filter } = protection;
  const undecided = cannot(`it meets ${protectionNames[kind]}, whose answer the model does not know`);
  if (kind === "tls") return undefined;
  if (kind === "client-certificate") {
    if (probe.clientCertificate !== undefined || gaps.includes("fails-open")) return undecided;
    return gaps.includes("optional") ? undefined : { kind: "closed", reason: "it has no client certificate" };
  }
  if (!filter) return undecided;
  const { config } = filter;
  if (kind === "local-rate-limit") {
    const buckets = [config, ...objectsAt(config, "descriptors")];
    const isWithin = buckets.every((holder) => sent <= (numberAt(holder, "token_bucket", "max_tokens") ?? 0));
    return isWithin && !/hits_addend/.test(JSON.stringify([config, passage.route?.node])) ? undefined : undecided;
  }
  if (kind === "ext-auth" || kind === "global-rate-limit") {
    const status = statusOf(stubsCalledBy(config, subject), probe);
    const doubt = doubtOnLimit(protection, probe, subject);
    if (doubt) return unknown(doubt);
    if (status === 200) return undefined;
    const isDenial = kind === "ext-auth" && status !== undefined && status >= 300 && status < 500;
    return isDenial && !gaps.includes("partial") ? ownAnswer(status) : undecided;
  }
  if (kind === "oidc" || kind === "rbac" || gaps.includes("partial")) return undecided;
  if (mayHaveCredential(probe, config) || followsMutation(filter, passage)) return undecided;
  return gaps.includes("optional") ? undefined : ownAnswer(401);
}

const hasClosedBreaker = (cluster: JsonObject | undefined): boolean =>
  objectsAt(cluster, "circuit_breakers", "thresholds").some((limits) =>
    ["max_connections", "max_pending_requests", "max_requests"].some((field) => numberAt(limits, field) === 0),
  );

/** With a margin for what the client adds. The defaults are Envoy's. */
function nearsHeaderLimit({ entry }: Passage, { request: { path, headers } }: Probe): boolean {
  const manager = entry?.manager?.node;
  const bytes = headers.reduce((sum, [name, value]) => sum + name.length + value.length, path.length + 512);
  return (
    bytes > 1024 * (numberAt(manager, "max_request_headers_kb") ?? 60) ||
    headers.length + 8 > (numberAt(manager, "common_http_protocol_options", "max_headers_count") ?? 100)
  );
}

function forwarded(outcome: Outcome & { kind: "forward" }, probe: Probe, subject: Subject): Observation {
  if (outcome.targets.some(({ cluster }) => hasClosedBreaker(subject.config.get("Cluster", cluster))))
    return cannot("a circuit breaker of 0 may turn it away");
  const all = [...stubbed(subject).stubs.values()];
  const groups = outcome.targets.map(({ cluster }) => all.filter((stub) => stub.cluster === cluster));
  const [first, ...others] = groups.flat();
  if (!first || groups.some((group) => group.length === 0)) return cannot("it may go to a cluster with no endpoints");
  const { backend = "none", path, backendHeaders } = probe.expect;
  const status = statusOf([first, ...others], probe);
  if (status === undefined) return cannot("the answer depends on a stub's delay, or on which backend is drawn");
  if (backend !== "none" && others.some((other) => other.backend !== first.backend))
    return cannot("one of several backends is drawn for it");
  if ((path !== undefined && outcome.path === undefined) || (backendHeaders?.host && outcome.host === undefined))
    return cannot("only the proxy knows the path or host that the backend gets");
  const arrival = { ...first, path: outcome.path, headers: { host: outcome.host ?? "" } };
  return { kind: "answered", status, headers: {}, body: "", arrival };
}

/** What may alter an answer after the model has given it. */
function alteration({ filters, entry }: Passage, { request, body }: Probe, isLocal: boolean): string | undefined {
  const altering = filters.find((filter) => {
    const family = familyOf(filter);
    return family === "custom_response" || (family === "lua" && filter.config.script) || (family === "buffer" && body);
  });
  if (altering) return `filter ${quoted(altering.name)} may change the answer`;
  if (!isLocal) return undefined;
  if (objectAt(entry?.manager?.node, "local_reply_config")) return "a local reply config may change the answer";
  const isGrpc = request.headers.some(
    ([name, value]) => name === "content-type" && value.startsWith("application/grpc"),
  );
  return isGrpc ? "Envoy answers a gRPC client in gRPC's terms" : undefined;
}

function predict(probe: Probe, subject: Subject, sent: number): Observation {
  const passage = follow(probe.request, subject.config, subject.schema);
  const { outcome, undecided, protections } = passage;
  if (outcome.kind === "closed") return outcome;
  if (nearsHeaderLimit(passage, probe)) return cannot("its headers may be over the listener's limit");
  if (outcome.kind === "unknown") return cannot(outcome.reason);
  if (undecided[0]) return cannot(undecided[0]);
  if (probe.parallel) return cannot("the model does not know what requests that are sent at once do to each other");
  const stopped = protections.map((protection) => meet(protection, passage, probe, subject, sent)).find(Boolean);
  const seen =
    stopped ??
    (outcome.kind === "forward" ? forwarded(outcome, probe, subject) : ownAnswer(outcome.status, outcome.location));
  if (seen.kind !== "answered") return seen;
  const reason = alteration(passage, probe, !seen.arrival);
  if (reason) return cannot(reason);
  const { headers = {}, withoutHeaders, body, backendHeaders = {}, withoutBackendHeaders } = probe.expect;
  const isBeyond =
    (withoutHeaders ?? body ?? withoutBackendHeaders) !== undefined ||
    Object.keys(headers).some((name) => stringAt(seen.headers, name) === undefined) ||
    Object.keys(backendHeaders).some((name) => name !== "host");
  return isBeyond
    ? cannot("the model knows no body, and no header but a redirect's location and the backend's host")
    : seen;
}

/** The traffic model in Envoy's place. What it does not know for certain is `unknown`. */
export function byModel(subject: Subject): Responder {
  let sent = 0;
  return {
    observe(probe) {
      sent += probe.repeat;
      return Promise.resolve(new Array<Observation>(probe.repeat).fill(predict(probe, subject, sent)));
    },
    close: () => Promise.resolve([]),
  };
}

import type { KubeApi } from "../adapters/cluster/api.js";
import { InputError } from "../adapters/files/text.js";
import { defaultNamespace, historyInCluster } from "../features/history/index.js";
import type { Picture } from "../features/picture/picture.js";
import { livePicture } from "../features/picture/subjects.js";
import { ownPolicies } from "../features/status/gateway.js";
import { hintsFrom } from "../features/status/hints.js";
import { isExact } from "../features/status/policy.js";
import { readGateway, type GatewayReading } from "../features/status/reading.js";
import type { Rejection } from "../features/status/rejections.js";
import { reportedPolicies } from "../features/status/reported.js";
import { fieldsOf, writerOf, type PolicySummary, type ReportedFinding } from "../features/status/summary.js";
import { messageOf } from "../findings/finding.js";
import { insteadOf } from "../findings/not-found.js";
import { targetOfGateway, type GatewayId } from "../kube/gateway-id.js";
import { deadline } from "../lib/deadline.js";
import { mapConcurrently } from "../lib/concurrency.js";
import { listed, quoted } from "../lib/text.js";
import type { Policy } from "../patch/policy.js";
import type { World } from "../review/ports.js";
import { reviewStored } from "../review/review.js";
import type { Sources } from "./sources.js";

export interface StatusQuery {
  /** Each is `namespace/name`, or a name in `namespace`. */
  readonly names: readonly string[];
  readonly namespace?: string;
  readonly gateway?: GatewayId;
}

export interface Status {
  readonly policies: readonly PolicySummary[];
  readonly rejections: readonly Rejection[];
  /** Why the proxies of gateways without a policy could not be read. */
  readonly problems: readonly string[];
}

/** Gateways whose proxies are read at once. */
const parallelGateways = 8;

const idsOf = ({ names, namespace = "default" }: StatusQuery): string[] =>
  names.map((name) => (name.includes("/") ? name : `${namespace}/${name}`));

/** The namespaces that the query is confined to. There are none if it is about the whole cluster. */
export const namespacesOf = (query: StatusQuery): string[] =>
  query.names.length > 0
    ? [...new Set(idsOf(query).map((id) => id.slice(0, id.indexOf("/"))))]
    : [query.namespace].filter((namespace) => namespace !== undefined);

/** A name that matches nothing is an error, or a pipeline with a typo in it would pass. */
function choose<T extends { readonly id: string; readonly gateway: GatewayId }>(
  all: readonly T[],
  query: StatusQuery,
): T[] {
  const { namespace, gateway } = query;
  const ids = idsOf(query);
  const chosen = all.filter(
    (policy) =>
      (gateway ?? policy.gateway) === policy.gateway &&
      (ids.length > 0 ? ids.includes(policy.id) : namespace === undefined || policy.id.startsWith(`${namespace}/`)),
  );
  const missing = ids.filter((id) => !chosen.some((policy) => policy.id === id));
  if (missing[0] === undefined) return chosen;
  const instead = insteadOf(
    missing[0],
    all.filter((policy) => (gateway ?? policy.gateway) === policy.gateway).map(({ id }) => id),
  );
  throw new InputError(
    `there is no stored patch policy ${listed(missing)}${gateway ? ` on ${gateway}` : ""}${instead ? `: ${instead}` : ""}`,
  );
}

function gatewaysAskedAbout({ names, namespace, gateway }: StatusQuery, served: readonly GatewayId[]): GatewayId[] {
  if (names.length > 0) return [];
  if (gateway !== undefined) return [gateway];
  return served.filter((id) => namespace === undefined || targetOfGateway(id).namespace === namespace);
}

async function findingsOn(policy: Policy, world: World): Promise<ReportedFinding[] | undefined> {
  if (!isExact(await world.bases.current(policy.gateway, deadline()))) return undefined;
  const { findings } = await reviewStored(policy.object, world, deadline());
  return findings.map((finding) => ({
    code: finding.code,
    severity: finding.severity,
    message: `${finding.place}: ${messageOf(finding)}`,
  }));
}

/** From the proxies themselves, so it works while the webhook is down. */
export async function liveStatus(query: StatusQuery, sources: Sources): Promise<Status> {
  const [all, served, api] = [ownPolicies(sources.world()), sources.gateways(), sources.cluster?.api];
  if (query.gateway !== undefined && ![...served, ...all.map(({ gateway }) => gateway)].includes(query.gateway))
    throw new InputError(`there is no gateway ${quoted(query.gateway)}; those known are: ${listed(served) || "none"}`);
  const chosen = new Map(choose(all, query).map((policy) => [policy.id, policy]));
  const gateways = new Set([
    ...[...chosen.values()].map(({ gateway }) => gateway),
    ...gatewaysAskedAbout(query, served),
  ]);
  const hints = hintsFrom(sources.history ?? (api && historyInCluster(api, defaultNamespace)), api);
  const read = (gateway: GatewayId): Promise<GatewayReading> => readGateway(gateway, sources, hints);
  const readings = await mapConcurrently([...gateways].sort(), parallelGateways, read);

  const reported = api && chosen.size > 0 ? await reportedPolicies(api, undefined) : undefined;
  const policies: PolicySummary[] = [];
  for (const status of readings.flatMap(({ policies }) => policies)) {
    const policy = chosen.get(status.policy);
    if (!policy) continue;
    const { writer = writerOf(policy.object), findings = await findingsOn(policy, sources.world()) } =
      reported?.get(policy.id) ?? {};
    policies.push({ ...status, fields: fieldsOf(policy), writer, findings });
  }
  const isAskedAbout = ({ gateway, type, name }: Rejection): boolean =>
    query.names.length === 0 ||
    policies.some(
      (policy) =>
        policy.gateway === gateway &&
        policy.pods.some(({ resources }) => resources.some((held) => held.type === type && held.name === name)),
    );
  return {
    policies,
    rejections: readings.flatMap(({ rejections }) => rejections).filter(isAskedAbout),
    problems: readings.flatMap(({ gateway, policies, problems }) =>
      policies.length > 0 ? [] : problems.map((problem) => `${gateway}: ${problem}`),
    ),
  };
}

/** The gateways that a status is about, drawn. */
export async function statusPictures(query: StatusQuery, status: Status, sources: Sources): Promise<Picture[]> {
  const gateways = new Set([
    ...status.policies.map(({ gateway }) => gateway),
    ...gatewaysAskedAbout(query, sources.gateways()),
  ]);
  const draw = (gateway: GatewayId): Promise<Picture> => livePicture(gateway, status.rejections, sources.world());
  return mapConcurrently([...gateways].sort(), parallelGateways, draw);
}

/** From the audit's reports, for someone whose rights end at their own namespaces. */
export async function reportedStatus(query: StatusQuery, api: KubeApi): Promise<Status> {
  const found = await Promise.all(namespacesOf(query).map((namespace) => reportedPolicies(api, namespace)));
  const all = found.flatMap((byId) => [...byId].map(([id, summary]) => ({ id, gateway: summary.gateway, summary })));
  return { policies: choose(all, query).map(({ summary }) => summary), rejections: [], problems: [] };
}

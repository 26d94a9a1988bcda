import type { Context } from "../../checks/context.js";
import type { Simulated } from "../../checks/impact.js";
import { locationOf } from "../../findings/blame.js";
import type { Redactor } from "../../findings/redactor.js";
import { apiGroup, subjectOf } from "../../kube/object.js";
import { defineCodes } from "../../lib/code.js";
import { listed } from "../../lib/text.js";
import { policyKind, type Policy } from "../../patch/policy.js";
import type { Replay } from "../../patch/replay.js";
import { submittedRun, type Simulation } from "../../patch/simulation.js";
import { isSupplied } from "../../patch/supplied.js";
import { effectsOf } from "../../traffic/compare/effects.js";
import type { Shift } from "../../traffic/compare/shifts.js";
import { familyOf } from "../../traffic/table/filters.js";
import { ownerOf } from "../../xds/resource.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { configAsStored, keyOfShift, shiftsOf, withoutPatches, type Configs } from "../restricted/comparison.js";
import { guardsOn } from "../restricted/guards.js";
import {
  claimsFreeName,
  dodgesRedirect,
  mayJoin,
  mayTake,
  namesTaken,
  routeOwnersOf,
  shareAnnotation,
  type Newcomer,
} from "../restricted/hosts.js";
import { withoutStored } from "../restricted/losses.js";
import { grouped, isForAnotherReview, stepBehind } from "../restricted/reports.js";
import { keepsServices } from "../restricted/weakening.js";
import type { Rule, Violation } from "../rule.js";
import { selectsNamespace } from "../select.js";
import type { Spec } from "../spec.js";
import { reachesOthers } from "./ownership.js";

const codes = defineCodes({
  PW618: {
    severity: "error",
    category: "guardrail",
    rule: "neighbours",
    title: "changes another namespace's requests",
    detail:
      "In the final config they go elsewhere or behave differently, or its host gains a route that it has not invited.",
  },
});

const harming = { code: codes.PW618, commitMayFix: true };

interface Harm {
  readonly shift: Shift;
  readonly kind: "takes" | "drops" | "alters" | "bridges";
  readonly key: string;
}

/** These describe the namespace's own backends and proxies, which others use by its leave. */
const ownAffairs = ["Backend", "BackendTLSPolicy", "ReferenceGrant", "EnvoyProxy"];

/** Envoy Gateway gives a listener these with its first GRPCRoute. The second only counts. */
const [grpcWeb, grpcStats] = ["grpc_web", "grpc_stats"];

const bridgesGrpcWeb = ({ after }: Shift): boolean =>
  after?.filters.some((each) => familyOf(each) === grpcWeb) === true;

function harmOf(shift: Shift, configs: Configs, newcomer: Newcomer, kind: string): Harm["kind"] | undefined {
  const { site, before: old, after: now } = shift;
  const { namespace } = newcomer;
  const isTakers = now !== undefined && (now.owner?.namespace ?? namespace) === namespace;
  if (isTakers && dodgesRedirect(now, site, newcomer)) return "takes";
  if (!old) return isTakers && !mayJoin(site, newcomer) ? "takes" : undefined;
  // A route that a patch added goes with the routes around it.
  const owners = old.owner ? [old.owner] : site.before.host ? routeOwnersOf(site.before.host) : [];
  if (owners.length === 0 || owners.some((owner) => owner.namespace === namespace)) return undefined;
  if (isTakers && (old.owner ?? now.owner)) return mayTake(old, site, newcomer) ? undefined : "takes";
  // Whoever attaches a route to a Gateway accepts that Gateway's listeners and policies.
  if (ownerOf(old.scope.host)?.namespace === namespace && kind !== policyKind) return undefined;
  if (!now) return claimsFreeName(old, site, newcomer) ? undefined : "drops";
  // Envoy Gateway names the cluster for a URL after its host and port, so policies of any namespace share it.
  if (!guardsOn(old).every((filter) => keepsServices(filter, configs))) return "alters";
  const effects = effectsOf(shift, configs).filter(({ filter }) => filter !== grpcStats);
  return effects.length === 0 ? undefined : effects.every(({ filter }) => filter === grpcWeb) ? "bridges" : "alters";
}

function harmsBetween(configs: Configs, newcomer: Newcomer, subjectKind: string): Harm[] {
  return [...shiftsOf(configs, (namespace) => namespace === newcomer.namespace)].flatMap((shift) => {
    const kind = harmOf(shift, configs, newcomer, subjectKind);
    return kind ? { shift, kind, key: `${keyOfShift(shift)} ${kind}` } : [];
  });
}

/** A patch is compared with having none, so that taking back an old one does no harm. */
function harmsOfPatches(simulation: Simulation, newcomer: Newcomer, context: Context): Harm[] {
  const { after, schema, gateway, bootstrap } = simulation;
  const run = submittedRun(simulation);
  const policyRun = run && { ...context, gateway, bootstrap, replay: after, run };
  // The rule about ownership says the same, and more exactly.
  if (policyRun?.run.steps.some((step) => reachesOthers(step, policyRun))) return [];
  const before = withoutPatches(after, (namespace) => namespace === newcomer.namespace, schema);
  return withoutStored(harmsBetween({ before, after: after.config, schema }, newcomer, policyKind), () =>
    harmsBetween({ before, after: configAsStored(simulation, context), schema }, newcomer, policyKind),
  );
}

const wordings: Readonly<
  Record<Exclude<Harm["kind"], "alters">, (host: string, routes: string, namespace: string) => [string, string]>
> = {
  takes: (host, _routes, namespace) => [
    `it takes requests for ${host}, which another namespace serves${host.startsWith("*.") ? " in part" : ""}`,
    `use a host name of your own, or have that namespace set ${apiGroup}/${shareAnnotation}: ${namespace} on its route`,
  ],
  drops: (_host, routes) => [
    `it leaves ${routes} unreachable`,
    "use a host name and a port that do not conflict with theirs",
  ],
  bridges: (_host, routes) => [
    `it changes whether gRPC-Web requests to ${routes} are turned into gRPC, which Envoy Gateway does for a whole listener that has a GRPCRoute`,
    "use a port of your own, or ask the cluster's operator to turn that on for all with a GRPCRoute on this port",
  ],
};

/** Names only, since the values may be the neighbour's. */
const whatDiffers = (shift: Shift, { before, after }: Simulation, redactor: Redactor): string[] =>
  effectsOf(shift, { before: before.config, after: after.config })
    .flatMap(({ fields, filter, protection }) => fields?.() ?? filter ?? protection ?? [])
    .filter((name) => redactor.mayNameFilter(name));

function alteration(routes: string, settings: readonly string[]): [string, string] {
  const cause = `it changes the behaviour of ${routes}${settings.length > 0 ? `, in ${listed([...new Set(settings)], 3)}` : ""}`;
  return settings.includes("alpn_protocols")
    ? [
        `${cause}: Envoy Gateway turns HTTP/2 off where certificates or host names overlap`,
        "use a certificate and a host name that cover no name of theirs",
      ]
    : [
        cause,
        "keep to settings of your own routes; those of a shared listener are for the cluster's operator to change",
      ];
}

function neighbourViolations({ simulation, redactor }: Simulated, spec: Spec, context: Context): Violation[] {
  const { kind } = subjectOf(context.change);
  const { namespace, before, after, schema } = simulation;
  if (namespace === undefined || ownAffairs.includes(kind)) return [];
  const newcomer = { namespace, objects: context.objects, sharedHosts: spec.sharedHosts };
  // What another tenant's patch does on the new config is that patch's doing, and must not hold this change up.
  // Nor is it to blame for a required setting that patchwarden supplies along with it.
  const isLeftOut = (other: string, { object }: Policy): boolean =>
    isSupplied(object) || (other !== namespace && selectsNamespace({ spec }, other, context.objects));
  const configOf = (side: Replay): Snapshot => withoutPatches(side, isLeftOut, schema);
  const configs = kind === policyKind ? undefined : { before: configOf(before), after: configOf(after), schema };
  const harms = configs ? harmsBetween(configs, newcomer, kind) : harmsOfPatches(simulation, newcomer, context);
  // An alias that a patch gives a host is a name that its namespace serves.
  const ofNames = (configs ? namesTaken({ ...configs, before: before.config }, newcomer) : [])
    .filter((name) => !harms.some((harm) => harm.kind === "takes" && harm.shift.site.name === name))
    .map((name) => {
      const [cause, fix] = wordings.takes(name, "", namespace);
      return { ...harming, identity: `takes ${name}`, cause, fix };
    });
  const keyOf = (harm: Harm): string => (harm.kind === "takes" ? `takes ${harm.shift.site.name}` : harm.kind);
  const ofRequests = grouped(harms, keyOf, redactor).flatMap(({ first, routes }) => {
    const step = kind === policyKind ? stepBehind(first, simulation, (one) => one === namespace) : undefined;
    if (isForAnotherReview(step, simulation, context)) return [];
    // The author wrote the name, unless a wildcard of theirs takes the other's.
    const isWritten = first.shift.after?.scope.domains.includes(first.shift.site.name) === true;
    const host = isWritten ? first.shift.site.name : "a host";
    const [cause, fix] =
      first.kind === "alters"
        ? alteration(routes.text(), whatDiffers(first.shift, simulation, redactor))
        : wordings[first.kind](host, routes.text(), namespace);
    const isRedirected = first.shift.after && dodgesRedirect(first.shift.after, first.shift.site, newcomer);
    return {
      ...harming,
      identity: keyOf(first),
      ...locationOf(step, simulation),
      cause,
      // Nobody has to keep a GRPCRoute for the others' sake.
      excuse: first.kind === "bridges" && !bridgesGrpcWeb(first.shift) ? ("side-effect" as const) : undefined,
      fix: context.change.after
        ? `${isRedirected ? "attach the route to the HTTPS listener alone by sectionName, " : ""}${fix}`
        : "tell the cluster's operator",
    };
  });
  return [...ofRequests, ...ofNames];
}

/** It denies no delete: what a neighbour would lose by one is never a reason to hold a tenant. */
export const neighboursRule: Rule = { codes, enabledBy: "restricted", outcome: neighbourViolations };

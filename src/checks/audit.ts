import type { Fact } from "../findings/fact.js";
import type { Finding } from "../findings/finding.js";
import { objectAlone, wholeConfig } from "../findings/premises.js";
import { annotation, apiGroup, objectKey, qualifiedName, type KubeObject } from "../kube/object.js";
import type { ObjectStore } from "../kube/store.js";
import { referencesToKind } from "../kube/users.js";
import { defineCodes } from "../lib/code.js";
import { counted, quoted } from "../lib/text.js";
import { placeOf, type Policy } from "../patch/policy.js";
import { annotationPlace } from "../rewrite/annotations.js";
import { isCaOf } from "../xds/names.js";
import type { Proxy } from "../xds/proxy.js";
import { brokenConstraint, distinct, rejectionOf, type Named } from "../envoy/rejections.js";

/* What the audit says of a stored object, beyond its review. Tenants read it, so it holds nobody else's config. */

export const auditCodes = defineCodes({
  PW900: {
    severity: "error",
    category: "envoy",
    title: "a proxy rejects the patched resource",
    detail:
      "Reported by the audit. A running proxy refused a resource that the policy patches, and serves a copy without the patch or none. A new proxy starts without that resource.",
  },
  PW901: {
    severity: "warning",
    category: "reference",
    title: "the policy stays unresolved",
    detail:
      "Reported by the audit. The policy was admitted before its target existed, and more than five minutes after its creation the target is still missing.",
  },
  PW902: {
    severity: "warning",
    category: "guardrail",
    title: "the break-glass annotation is set",
    detail:
      "Reported by the audit for as long as a stored policy has `patchwarden.dev/break-glass`, with which an authorised user skips the webhook.",
  },
  PW903: {
    severity: "warning",
    category: "conflict",
    title: "a merge could not be expanded again",
    detail:
      "Reported by the audit. The policy follows its Gateway's listeners and is out of date, but the API server refused the new expansion.",
  },
  PW904: {
    severity: "error",
    category: "envoy",
    title: "a proxy rejects a Secret",
    detail:
      "Reported by the audit, on each object that names the Secret. Envoy refused its certificate, key or CA, and goes on with the previous one or none.",
  },
});

/** What these name is served under the name of the object that names it. */
const caFields = ["caCertificateRefs", "refs"];

/** For each object that names the Secret from which Envoy Gateway makes the xDS secret `name`. */
export function rejectedSecretFacts(
  name: string,
  rejecting: number,
  pods: number,
  objects: ObjectStore,
): { object: KubeObject; fact: Fact }[] {
  return referencesToKind("Secret", objects)
    .filter(({ from, to }) =>
      caFields.includes(to.field) ? isCaOf(name, from.metadata) : name === qualifiedName(to.namespace, to.name),
    )
    .map(({ from, to }) => ({
      object: from,
      fact: {
        code: auditCodes.PW904,
        restsOn: ["proxies"],
        place: to.field,
        cause: `Envoy rejects what ${objectKey("Secret", to.namespace, to.name)} holds, on ${rejecting} of ${counted(pods, "pod")}`,
        fix: "give the Secret and this object to `patchwarden check`, which says what is wrong with it",
      },
    }));
}

/** `rejected` has a resource once for each of the gateway's `proxies` that refuses it. */
export function rejectionFacts(policy: Policy, rejected: readonly Named[], proxies: readonly Proxy[]): Fact[] {
  return distinct(rejected).map((resource) => {
    const { type, name } = resource;
    const patch = policy.patches.find((patch) => patch.type === type && patch.name === name);
    const refusing = rejected.filter((other) => other.type === type && other.name === name).length;
    const why = proxies.map((proxy) => brokenConstraint(rejectionOf(proxy, resource) ?? "")).find(Boolean);
    return {
      code: auditCodes.PW900,
      restsOn: ["proxies"],
      place: patch ? placeOf(patch) : "spec",
      cause: `${type} ${quoted(name)} is rejected by ${refusing} of ${counted(proxies.length, "pod")}, so the patch is not in effect there${why ? `: ${why}` : ""}`,
      fix: "fix or delete the policy at fault, which `patchwarden status` shows, or use `patchwarden rollback`",
    };
  });
}

export const breaksGlass = ({ object }: Policy): boolean => Boolean(annotation(object, "break-glass"));

export function breakGlassFacts(policy: Policy): Fact[] {
  if (!breaksGlass(policy)) return [];
  const reason = quoted(annotation(policy.object, "break-glass") ?? "");
  return [
    {
      code: auditCodes.PW902,
      restsOn: objectAlone,
      place: annotationPlace("break-glass"),
      cause: `the policy may have been stored without a review, for the reason ${reason}`,
      fix: `once the emergency is over, remove the annotation ${apiGroup}/break-glass`,
    },
  ];
}

export const awaitsTarget = (reviewed: readonly Finding[]): boolean =>
  reviewed.some(({ reason }) => reason === "awaits-target");

const graceMinutes = 5;

export function unresolvedFacts(policy: Policy, reviewed: readonly Finding[], now: number): Fact[] {
  if (now - policy.created < graceMinutes * 60_000 || !awaitsTarget(reviewed)) return [];
  return [
    {
      code: auditCodes.PW901,
      restsOn: wholeConfig,
      place: "spec",
      cause: `more than ${graceMinutes} minutes after its creation, the policy still waits for its target`,
      fix: "correct the name or the path, or delete the policy",
    },
  ];
}

export const refusedExpansionFact = (reason: string): Fact => ({
  code: auditCodes.PW903,
  restsOn: wholeConfig,
  place: annotationPlace("follow-listeners"),
  cause: `the policy's merges are out of date, and the new expansion was refused: ${reason}`,
  fix: "apply the policy's manifest again",
});

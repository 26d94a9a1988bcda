import type { KubeObject } from "../../../kube/object.js";
import { isList, isObject, objectsAt, stringAt, stringsAt, type Json, type JsonObject } from "../../../lib/json.js";
import { valuesOfRelease } from "../helm-values.js";
import type { Manifest } from "../manifests.js";

/** Charts differ in their values, but nearly all take a route's `parentRefs` as the Gateway API has them. */
function routesIn(values: Json | undefined, key: string): [string, JsonObject][] {
  if (isList(values)) return values.flatMap((item, index) => routesIn(item, `${key}-${index}`));
  if (!isObject(values) || values.enabled === false || values.kind === "TCPRoute" || values.kind === "UDPRoute")
    return [];
  if (objectsAt(values, "parentRefs").length > 0) return values.kind === "TLSRoute" ? [] : [[key, values]];
  return Object.entries(values).flatMap(([name, inner]) => routesIn(inner, name));
}

const isHostname = (text: string): boolean => /^(\*\.)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/.test(text);

/**
 * Stand-ins for the HTTPRoutes of a HelmRelease whose chart is not at hand. Envoy Gateway gives a listener most of its
 * filters only once it has a route, so patches that work in the cluster would miss without them.
 */
export function routesOfRelease(
  { object, file, lineOf }: Manifest,
  others: readonly KubeObject[],
  fallback = "default",
): Manifest[] {
  const release = stringAt(object, "spec", "releaseName") ?? object.metadata.name;
  const namespace = stringAt(object, "spec", "targetNamespace") ?? object.metadata.namespace ?? fallback;
  return routesIn(valuesOfRelease(object, others, file).values, "route").flatMap(([key, values], index) => {
    const name = index === 0 ? release : `${release}-${key.toLowerCase().replace(/[^a-z0-9]+/g, "-")}-${index}`;
    const written = stringsAt(values, "hostnames").map((host) => host.replace(/\{\{[^}]*\}\}/g, release));
    const parentRefs = objectsAt(values, "parentRefs").map((ref) =>
      Object.fromEntries(
        ["name", "namespace", "sectionName", "kind", "group"].flatMap((field) =>
          stringAt(ref, field) ? [[field, ref[field] ?? null]] : [],
        ),
      ),
    );
    if (/\{\{|\$\{/.test(JSON.stringify(parentRefs))) return [];
    const hostnames = written.filter(isHostname);
    const route: KubeObject = {
      apiVersion: "gateway.networking.k8s.io/v1",
      kind: "HTTPRoute",
      metadata: { name, namespace },
      spec: {
        parentRefs,
        ...(hostnames.length > 0 && { hostnames }),
        rules: [{ backendRefs: [{ name: `${name}-release`, port: 80 }] }],
      },
    };
    return { object: route, file, lineOf: () => lineOf("spec.values"), isStandIn: true };
  });
}

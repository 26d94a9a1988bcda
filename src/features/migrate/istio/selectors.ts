import { isInNamespace } from "../../../kube/gateway-id.js";
import { nameOf } from "../../../kube/object.js";
import { itemsOf } from "../../../kube/types.js";
import { quoted } from "../../../lib/text.js";
import type { Selector } from "../../../rewrite/merge/parse.js";
import { declaredSections, type Section } from "../../../traffic/sections.js";
import { NoEquivalent, type ConfigPatch } from "./patch.js";

/* Istio's `match`, in a merge's selectors. One match can take several merges. */

/** Istio's ingress gateway binds these for the ports of its Service. */
const servicePorts = new Map([
  [8080, 80],
  [8443, 443],
]);

function sectionsOn(port: number | undefined, { gateway, cluster, note }: ConfigPatch): Section[] {
  const all = declaredSections(gateway, cluster);
  if (all.length === 0) throw new NoEquivalent(`it selects listeners, and the Gateway ${gateway} was not given`);
  if (port === undefined) return all;
  const on = (wanted: number | undefined): Section[] => all.filter((section) => section.port === wanted);
  if (on(port).length > 0) return on(port);
  const outer = servicePorts.get(port);
  if (on(outer).length === 0) throw new NoEquivalent(`${gateway} has no listener on port ${port}`);
  note(`port ${port} of Istio's pod was taken for port ${outer} of the Gateway`);
  return on(outer);
}

const selectorOf = ({ id }: Section, { gateway }: ConfigPatch): Selector => ({
  listener: id.startsWith(`${gateway}/`) && id.split("/").length === 3 ? id.slice(gateway.length + 1) : id,
});

/** Sections that share what is merged into would get a list's new items twice. */
const oneEach = (sections: readonly Section[], shares: (section: Section) => boolean): Section[] =>
  sections.filter(
    (section) => !shares(section) || sections.find((other) => shares(other) && other.port === section.port) === section,
  );

const isPlain = ({ protocol }: Section): boolean => protocol === "HTTP";
const isHttp = ({ protocol }: Section): boolean => protocol === "HTTP" || protocol === "HTTPS";

function portInName(name: string | undefined, form: RegExp, noun: string): number | undefined {
  if (name === undefined) return undefined;
  const port = form.exec(name)?.[1];
  if (port === undefined)
    throw new NoEquivalent(`${quoted(name)} is Istio's name for a ${noun}, and no port shows in it`);
  return Number(port);
}

function listenerPort({ match }: ConfigPatch): number | undefined {
  const named = portInName(match.text("listener.name"), /^[\d.:[\]]+_(\d+)$/, "listener");
  return match.port("listener.portNumber") ?? named;
}

export function listenerSelectors(patch: ConfigPatch): Selector[] {
  const port = listenerPort(patch);
  return port === undefined
    ? [{}]
    : oneEach(sectionsOn(port, patch), () => true).map((each) => selectorOf(each, patch));
}

export function managerSelectors(patch: ConfigPatch): Selector[] {
  const [port, sni] = [listenerPort(patch), patch.match.text("listener.filterChain.sni")];
  if (port === undefined && sni === undefined) return [{}];
  const sections = sectionsOn(port, patch).filter((section) =>
    sni === undefined ? isHttp(section) : section.protocol === "HTTPS" && section.hostname === sni,
  );
  if (sections.length === 0)
    throw new NoEquivalent(sni ? `no HTTPS listener has the hostname ${quoted(sni)}` : "its port serves no HTTP");
  return oneEach(sections, isPlain).map((section) => selectorOf(section, patch));
}

function tableSections(patch: ConfigPatch, hostPort?: number): Section[] | undefined {
  const { match, gateway } = patch;
  const named = portInName(match.text("routeConfiguration.name"), /^http\.(\d+)$/, "route table");
  const port = match.port("routeConfiguration.portNumber") ?? named ?? hostPort;
  const portName = match.text("routeConfiguration.portName");
  if (port === undefined && portName === undefined) return undefined;
  const sections = sectionsOn(port, patch).filter(
    (section) => isHttp(section) && (portName === undefined || section.id.endsWith(`/${portName}`)),
  );
  if (sections.length === 0) throw new NoEquivalent(`${gateway} has no HTTP listener of that port or name`);
  return sections;
}

export function tableSelectors(patch: ConfigPatch): Selector[] {
  const sections = tableSections(patch);
  return sections ? oneEach(sections, isPlain).map((section) => selectorOf(section, patch)) : [{}];
}

const mayServe = ({ hostname: own }: Section, hostname: string | undefined): boolean =>
  !own || !hostname || own === hostname || (own.startsWith("*") && hostname.endsWith(own.slice(1)));

/** Istio names a gateway's virtual host `HOST:PORT`. */
export function hostSelectors(patch: ConfigPatch): Selector[] {
  const name = patch.match.text("routeConfiguration.vhost.name");
  const [, host, port] = /^(.+):(\d+)$/.exec(name ?? "") ?? [];
  if (name && !host) throw new NoEquivalent(`${quoted(name)} is not Istio's name for a gateway's virtual host`);
  const hostname = patch.match.text("routeConfiguration.vhost.domainName")?.replace(/:(\d+|\*)$/, "") ?? host;
  const sections = tableSections(patch, port === undefined ? undefined : Number(port));
  const listeners = sections?.filter((each) => mayServe(each, hostname)).map((each) => selectorOf(each, patch));
  if (listeners?.length === 0) throw new NoEquivalent(`no listener on that port serves ${quoted(hostname ?? "")}`);
  return (listeners ?? [{}]).map((selector) => ({ ...selector, ...(hostname && { hostname }) }));
}

/** Istio names the route of an HTTPRoute's rule `NAMESPACE.NAME.INDEX`. */
export function routeSelector({ match }: ConfigPatch): Selector {
  const name = match.text("routeConfiguration.vhost.route.name");
  if (name === undefined) return {};
  const [, namespace, route, rule] = /^([a-z0-9-]+)\.([a-z0-9.-]+)\.(\d+)$/.exec(name) ?? [];
  if (rule === undefined)
    throw new NoEquivalent(
      `${quoted(name)} names a VirtualService's route. Write NAMESPACE.NAME.INDEX, for the HTTPRoute's rule that takes its place`,
    );
  return { httpRoute: `${namespace}/${route}`, rule };
}

/** Istio has a cluster for each port of a Service, and Envoy Gateway one for each rule of a route. */
function rulesTo(host: string, port: number | undefined, { cluster, gateway, note }: ConfigPatch): Selector[] {
  const [, name, namespace] = /^([^.]+)\.([^.]+)\.svc\./.exec(host) ?? [];
  const selectors = cluster.objects.list("HTTPRoute").flatMap((route) =>
    itemsOf(route.spec?.rules).flatMap(({ backendRefs }, rule): Selector | [] => {
      const wanted = itemsOf(backendRefs).map(
        (backend) =>
          (backend.kind ?? "Service") === "Service" &&
          backend.name === name &&
          (backend.namespace ?? route.metadata.namespace) === namespace &&
          (port === undefined || backend.port === port),
      );
      if (!wanted.includes(true)) return [];
      if (wanted.includes(false))
        throw new NoEquivalent(
          `rule ${rule} of HTTPRoute ${nameOf(route)} shares one cluster between it and other backends`,
        );
      const isLocal = isInNamespace(gateway, route.metadata.namespace ?? "");
      return { httpRoute: isLocal ? route.metadata.name : nameOf(route), rule: String(rule) };
    }),
  );
  if (selectors.length === 0) throw new NoEquivalent(`no HTTPRoute that was given forwards to ${quoted(host)}`);
  note("it selects the rules that forward to this Service today, and none that comes later");
  return selectors;
}

export function clusterSelectors(patch: ConfigPatch): Selector[] {
  const { match, note } = patch;
  const [name, service, port] = [
    match.text("cluster.name"),
    match.text("cluster.service"),
    match.port("cluster.portNumber"),
  ];
  if (name !== undefined) {
    const [, namedPort, host] = /^outbound\|(\d+)\|\|(.+)$/.exec(name) ?? [];
    if (host === undefined) throw new NoEquivalent(`Envoy Gateway has no cluster like Istio's ${quoted(name)}`);
    return rulesTo(host, Number(namedPort), patch);
  }
  if (service !== undefined) return rulesTo(service, port, patch);
  if (port !== undefined) throw new NoEquivalent("a merge cannot select clusters by port alone");
  note("it reaches the clusters that HTTP routes forward to, and not those of TCP routes, ext auth or telemetry");
  return [{}];
}

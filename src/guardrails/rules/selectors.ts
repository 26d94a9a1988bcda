import { isMergedClass } from "../../kube/gateway-id.js";
import { isKind, itemsOf } from "../../kube/types.js";
import { defineCodes } from "../../lib/code.js";
import { dialectOf } from "../../patch/jsonpath/index.js";
import { operators } from "../../patch/jsonpath/operators.js";
import { parse } from "../../patch/jsonpath/parse.js";
import type { Query, Script, Segment } from "../../patch/jsonpath/syntax.js";
import { ListLiteral, RegexLiteral, type Value } from "../../patch/jsonpath/value.js";
import { elementsAt, hostIn } from "../../traffic/walk.js";
import type { Item } from "../../xds/address.js";
import { parseSource, parseVirtualHostName } from "../../xds/names.js";
import { ownerOf } from "../../xds/resource.js";
import type { Edit, PolicyRun, Rule, Violation } from "../rule.js";

const codes = defineCodes({
  PW615: {
    severity: "error",
    category: "guardrail",
    rule: "selectors",
    title: "selector is not tied to the namespace",
    detail: "The JSONPath would also select a route or virtual host that another namespace adds.",
  },
  PW616: {
    severity: "warning",
    category: "guardrail",
    rule: "positions",
    title: "selector may move",
    detail: "A position, or part of a name, can come to stand for another namespace's route or virtual host.",
  },
});

/* Whether a selector that reaches only the namespace's routes today is bound to tomorrow. This alone reads the text. */

const [loose, partial, tied] = [0, 1, 2];

/** What marks an element as the namespace's. */
interface Identity {
  readonly namespace: string;
  /** Of the hosts that the operation reached. */
  readonly hostNames: ReadonlySet<string>;
  readonly routeNames: ReadonlySet<string>;
  readonly hostCount: number;
}

/** How firmly something holds the selection to the namespace's hosts, and to its routes. */
interface Hold {
  readonly host: number;
  readonly route: number;
}

const none: Hold = { host: loose, route: loose };
const combine = (pick: (a: number, b: number) => number, a: Hold, b: Hold): Hold => ({
  host: pick(a.host, b.host),
  route: pick(a.route, b.route),
});
const weakest = (holds: readonly Hold[]): Hold => holds.reduce((a, b) => combine(Math.min, a, b), holds[0] ?? none);

function equalityHold(key: string, value: Value, { namespace, hostNames, routeNames }: Identity): Hold {
  if (typeof value !== "string") return none;
  if (key === "namespace") return value === namespace ? { ...none, route: tied } : none;
  if (hostNames.has(value) || parseVirtualHostName(value).section?.gateway.namespace === namespace)
    return { ...none, host: tied };
  return routeNames.has(value) || parseSource(value)?.namespace === namespace ? { ...none, route: tied } : none;
}

/** Only the text that every match must have counts: none that is in a group or a class, or optional. */
function patternHold(pattern: string, isWhole: boolean, { namespace, hostNames }: Identity): Hold {
  let text = pattern.replace(/\\([./-])/g, "$1").replace(/\\.|\[\^?\]?[^\]]*\]/g, "\0");
  // Every branch of `(httproute|grpcroute)` ends alike.
  text = text.replace(/\((\?:)?([a-z]+route\|)*[a-z]+route\)/g, "\0route");
  while (/\([^()]*\)/.test(text)) text = text.replace(/\([^()]*\)/g, "\0");
  const alternatives = text.replace(/.[?*{]/g, "\0").split("|");
  return weakest(
    alternatives.map((written, index) => {
      const part = isWhole && index === 0 ? `^${written.replace(/^\^/, "")}` : written;
      if (part.includes(`route/${namespace}/`)) return { ...none, route: tied };
      if (part.startsWith(`^${namespace}/`)) return { ...none, host: tied };
      const runs = part.split(/[\0^$+]/).filter((run) => run.length > 3);
      const namesHost = runs.some((run) =>
        [...hostNames].some((name) => name.startsWith(run) || name.endsWith(`/${run}`)),
      );
      return part.includes(namespace)
        ? { host: partial, route: partial }
        : namesHost
          ? { ...none, host: partial }
          : none;
    }),
  );
}

const identifying = ["name", "cluster", "domains", "namespace"];

/** A query from the root says nothing of the element that is being tested. */
function lastKey({ anchor, segments }: Query): string {
  if (anchor === "$") return "";
  const keys = segments.flatMap((segment) => (segment.kind === "keys" ? segment.keys : []));
  return keys.findLast((key) => typeof key === "string") ?? "";
}

interface Term {
  readonly hold: Hold;
  readonly key?: string;
  readonly literal?: Value;
}

function comparisonHold(operator: string, left: Term, right: Term, identity: Identity): Hold {
  const key = left.key ?? right.key ?? "";
  const literal = left.key === undefined ? left.literal : right.literal;
  if (!identifying.includes(key)) return none;
  if (operator === "==" || operator === "in")
    return weakest(
      (literal instanceof ListLiteral ? literal.items : [literal]).map((item) => equalityHold(key, item, identity)),
    );
  const pattern = literal instanceof RegexLiteral ? literal.pattern : literal;
  const searches = ["=~", "~=", "match", "search"].includes(operator) && left.key !== undefined;
  return searches && typeof pattern === "string" ? patternHold(pattern, operator === "match", identity) : none;
}

/** A query such as `@.domains[?(@ == 'shop.example.com')]` is true only where its own filter is. */
function queryHold(query: Query, identity: Identity): Hold {
  const last = query.segments.at(-1);
  return query.anchor === "@" && last?.kind === "filter" ? filterHold(last.script, identity, lastKey(query)) : none;
}

/** `list` is the key that a bare `@` stands under. */
function filterHold(script: Script, identity: Identity, list = ""): Hold {
  const stack: Term[] = [];
  for (const instruction of script.toReversed()) {
    if (instruction.kind === "literal") stack.push({ hold: none, literal: instruction.value });
    else if (instruction.kind !== "operator") {
      const { query } = instruction;
      const isItem = query.anchor === "@" && query.segments.length === 0;
      stack.push({ hold: queryHold(query, identity), key: isItem ? list : lastKey(query) });
    } else {
      const { operator } = instruction;
      const left = stack.pop() ?? { hold: none };
      const right = (operators[operator].arity === 2 && stack.pop()) || { hold: none };
      if (operator === "(") stack.push(left);
      else if (operator === "&&") stack.push({ hold: combine(Math.max, left.hold, right.hold) });
      else if (operator === "||") stack.push({ hold: combine(Math.min, left.hold, right.hold) });
      else stack.push({ hold: comparisonHold(operator, left, right, identity) });
    }
  }
  return stack.pop()?.hold ?? none;
}

function segmentHold(segment: Segment, previous: Segment | undefined, identity: Identity): Hold {
  const list = previous?.kind === "keys" ? previous.keys[0] : undefined;
  if (segment.kind === "filter") {
    const hold = filterHold(segment.script, identity);
    return list === "virtual_hosts" ? { ...none, host: Math.max(hold.host, hold.route) } : hold;
  }
  if (segment.kind !== "keys" || typeof segment.keys[0] !== "number") return none;
  // Some of these positions are waiting to be filled.
  if (list === "virtual_hosts" && segment.keys.length > identity.hostCount) return none;
  return list === "virtual_hosts" ? { ...none, host: partial } : list === "routes" ? { ...none, route: partial } : none;
}

const pointerSegments = (pointer = ""): Segment[] =>
  pointer
    .split("/")
    .slice(1)
    .map((token) => ({ kind: "keys", keys: [/^[+-]?\d*$/.test(token) ? 0 : token] }));

const holdOf = (segments: readonly Segment[], identity: Identity): Hold =>
  segments.reduce(
    (hold, segment, at) => combine(Math.max, hold, segmentHold(segment, segments[at - 1], identity)),
    none,
  );

/** Whether routes of other namespaces may attach to the Gateway that a host is of. */
function admitsOthers(
  table: string,
  host: Item,
  { replay, objects, run }: PolicyRun,
): { host: boolean; gateway: boolean } {
  const owner = ownerOf(hostIn(replay.base, table, host));
  if (owner?.namespace !== run.policy.namespace) return { host: true, gateway: true };
  const parent = objects.get(owner.kind, owner.namespace, owner.name);
  const gateway = isKind(parent, "Gateway") ? parent : undefined;
  const listeners = isKind(parent, "Gateway", "ListenerSet") ? parent.spec?.listeners : undefined;
  const isOpen = (from: string | undefined): boolean => from === "All" || from === "Selector";
  const open = itemsOf(listeners).filter(({ allowedRoutes }) => isOpen(allowedRoutes?.namespaces?.from));
  return {
    host: open.some(({ name }) => name === owner.sectionName),
    gateway: open.length > 0 || isOpen(gateway?.spec?.allowedListeners?.namespaces?.from),
  };
}

function selectorViolations({ step: { patch, outcome } }: Edit, policyRun: PolicyRun): Violation[] {
  if (outcome.type !== "RouteConfiguration") return [];
  const reached = outcome.touches.map(({ address }) => elementsAt(address));
  const hosts = [...new Map(reached.flatMap(({ host }) => (host ? [[host.index, host] as const] : []))).values()];
  const openness = hosts.map((host) => admitsOthers(patch.name, host, policyRun));
  const hostsMayCome =
    hosts.length > 0 && (isMergedClass(policyRun.gateway) || openness.some(({ gateway }) => gateway));
  const routesMayCome = reached.some(({ route }) => route) && openness.some(({ host }) => host);
  if (!hostsMayCome && !routesMayCome) return [];

  const { namespace } = policyRun.run.policy;
  const identity: Identity = {
    namespace,
    hostNames: new Set(
      hosts.flatMap((host) => [host.name ?? "", ...(hostIn(policyRun.replay.base, patch.name, host)?.domains ?? [])]),
    ),
    hostCount: hosts.length,
    routeNames: new Set(reached.flatMap(({ route }) => route?.name ?? [])),
  };
  const suffix = pointerSegments(patch.jsonPath && patch.path ? `/${patch.path.replace(/^\//, "")}` : patch.path);
  const selections = [
    [...(patch.jsonPath ? parse(patch.jsonPath, dialectOf(policyRun.schema)).segments : []), ...suffix],
  ];
  if (patch.from) selections.push(pointerSegments(patch.from));
  const firmness = Math.min(
    ...selections.map((segments) => {
      const { host, route } = holdOf(segments, identity);
      // A position in every host is a position in everybody's.
      return route === tied ? tied : routesMayCome ? Math.min(host, route) : host;
    }),
  );
  if (firmness === tied) return [];
  const after = [patch.jsonPath ?? null, patch.path ?? null, patch.from ?? null];
  const byName = `select by name, as in $.virtual_hosts[*].routes[?(@.name =~ '^httproute/${namespace}/')]`;
  return [
    firmness === loose
      ? {
          code: codes.PW615,
          cause: "its JSONPath would also select what another namespace adds later",
          fix: byName,
          after,
        }
      : {
          code: codes.PW616,
          cause: "it selects by position or by part of a name, which can come to stand for another namespace's route",
          fix: `${byName}, or set the annotation patchwarden.dev/rewrite: pin`,
          after,
        },
  ];
}

export const selectorsRule: Rule = {
  codes,
  enabledBy: "restricted",
  edit: (edit, policyRun) => (edit.step.outcome.before ? selectorViolations(edit, policyRun) : []),
};

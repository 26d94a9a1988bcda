import { isMergedClass, type GatewayId } from "../kube/gateway-id.js";
import { routeKinds } from "../kube/kinds.js";
import type { ObjectStore } from "../kube/store.js";
import { isKind, itemsOf } from "../kube/types.js";
import { dialectOf, quote } from "../patch/jsonpath/index.js";
import { operators } from "../patch/jsonpath/operators.js";
import { parse } from "../patch/jsonpath/parse.js";
import type { Instruction, Script, Segment } from "../patch/jsonpath/syntax.js";
import { ListLiteral, RegexLiteral, type Value } from "../patch/jsonpath/value.js";
import type { Applied } from "../patch/operation.js";
import type { Patch } from "../patch/policy.js";
import { elementsAt, hostIn } from "../traffic/walk.js";
import type { Item } from "../xds/address.js";
import { parseSource, parseVirtualHostName } from "../xds/names.js";
import { ownerOf } from "../xds/resource.js";
import type { Schema } from "../xds/schema.js";
import type { Snapshot } from "../xds/snapshot.js";

/*
 * A JSONPath only descends. So once one of its filters passes nothing but a namespace's own routes or virtual hosts,
 * it is tied to them on every config, whatever else it says. A few forms of filter are known to, and no other is analysed.
 */

export type Level = "virtual_hosts" | "routes";

export const ownerTest = (namespace: string): string =>
  `@.metadata.filter_metadata['envoy-gateway'].resources[0].namespace == ${quote(namespace)}`;

const ownerPath = "metadata filter_metadata envoy-gateway resources 0 namespace";

export const ownRoutesPattern = (namespace: string): string => `^(httproute|grpcroute)/${namespace}/`;

/** One of these starts, followed by nothing that could make it optional. */
function startsWithOwn(written: string, level: Level, namespace: string): boolean {
  const pattern = written.replaceAll("\\/", "/").replaceAll("\\-", "-").replaceAll("\\.", ".").replaceAll(".*", ".");
  const starts =
    level === "routes"
      ? [`^httproute/${namespace}/`, `^grpcroute/${namespace}/`, ownRoutesPattern(namespace)]
      : [`^${namespace}/`];
  const start = starts.find((each) => pattern.startsWith(each));
  return start !== undefined && ![...pattern.slice(start.length)].some((letter) => "|?*+{(\\".includes(letter));
}

function isOwnName(name: string, level: Level, namespace: string): boolean {
  const source = parseSource(name);
  if (level === "routes")
    return source?.namespace === namespace && routeKinds.some((kind) => kind.toLowerCase() === source.kind);
  const { section } = parseVirtualHostName(name);
  return (section?.listenerSet ?? section?.gateway)?.namespace === namespace;
}

/** A filter as a tree. */
export interface Term {
  readonly instruction: Instruction;
  readonly operands: readonly Term[];
}

export function termOf(script: Script): Term | undefined {
  const stack: Term[] = [];
  for (const instruction of script.toReversed()) {
    const arity = instruction.kind === "operator" ? operators[instruction.operator].arity : 0;
    stack.push({ instruction, operands: stack.splice(stack.length - arity).reverse() });
  }
  return stack.pop();
}

/** The one member of the tested element that a term reads, as words. */
function memberOf(term: Term | undefined): string | undefined {
  if (term?.instruction.kind !== "query" || term.instruction.query.anchor !== "@") return undefined;
  const keys = term.instruction.query.segments.map((each) =>
    each.kind === "keys" && each.keys.length === 1 ? each.keys[0] : "*",
  );
  return keys.some((key) => String(key).includes(" ")) ? undefined : keys.join(" ");
}

const literalOf = (term: Term | undefined): Value =>
  term?.instruction.kind === "literal" ? term.instruction.value : undefined;

interface Target {
  readonly level: Level;
  readonly namespace: string;
  /** Whether the filter is known to test the items of that list. */
  readonly isInList: boolean;
}

function ties(term: Term | undefined, target: Target): boolean {
  const { level, namespace, isInList } = target;
  if (term?.instruction.kind !== "operator") return false;
  const { operator } = term.instruction;
  const isTie = (operand: Term): boolean => ties(operand, target);
  if (operator === "(" || operator === "&&") return term.operands.some(isTie);
  if (operator === "||") return term.operands.every(isTie);
  const isMirrored = operator === "==" && term.operands[0]?.instruction.kind === "literal";
  const [left, right] = isMirrored ? term.operands.toReversed() : term.operands;
  const [member, literal] = [memberOf(left), literalOf(right)];
  if (member === ownerPath) return isInList && operator === "==" && literal === namespace;
  if (member !== "name" && !(member === "route cluster" && level === "routes")) return false;
  const isOwn = (name: Value): boolean => typeof name === "string" && isOwnName(name, level, namespace);
  if (operator === "==") return isOwn(literal);
  if (operator === "in") return literal instanceof ListLiteral && literal.items.every(isOwn);
  const pattern = literal instanceof RegexLiteral ? literal.pattern : literal;
  return (
    (operator === "=~" || operator === "~=") && typeof pattern === "string" && startsWithOwn(pattern, level, namespace)
  );
}

/** The position of the segment that picks among the items of that list. */
export const segmentAt = (segments: readonly Segment[], level: Level): number =>
  segments.findIndex((_, at) => {
    const previous = segments[at - 1];
    return previous?.kind === "keys" && previous.keys.length === 1 && previous.keys[0] === level;
  });

/**
 * Whether a segment picks the same whatever others add. One that does not lets a neighbour's change turn an operation
 * off, and with it whatever that operation makes harmless.
 */
function ignoresOthers(segments: readonly Segment[], index: number): boolean {
  const segment = segments[index];
  if (segment?.kind === "filter")
    return [segmentAt(segments, "virtual_hosts"), segmentAt(segments, "routes") - 2].includes(index);
  return segment?.kind === "keys" ? segment.keys.every((key) => typeof key === "string") : segment?.kind !== "slice";
}

function isTied(segments: readonly Segment[], level: Level, namespace: string): boolean {
  const at = segmentAt(segments, level);
  // The name of a route tells it from anything else, wherever the filter stands.
  const tie = segments.findIndex(
    (segment, index) =>
      segment.kind === "filter" &&
      (index === at || level === "routes") &&
      ties(termOf(segment.script), { level, namespace, isInList: index === at }),
  );
  return tie >= 0 && segments.slice(0, tie).every((_, index) => ignoresOthers(segments, index));
}

/** Where an operation is applied. */
export interface Setting {
  readonly namespace: string;
  readonly gateway: GatewayId;
  readonly config: Snapshot;
  readonly objects: ObjectStore;
  readonly schema: Schema;
}

/** The lists on the way to a host's routes that other namespaces can add to. */
function sharedLevels(table: string, host: Item, { config, objects, namespace, gateway }: Setting): Level[] {
  const owner = ownerOf(hostIn(config, table, host));
  if (owner?.namespace !== namespace) return ["virtual_hosts", "routes"];
  const parent = objects.get(owner.kind, owner.namespace, owner.name);
  const listeners = isKind(parent, "Gateway", "ListenerSet") ? parent.spec?.listeners : undefined;
  const isOpen = (from: string | undefined): boolean => from === "All" || from === "Selector";
  const open = itemsOf(listeners).filter(({ allowedRoutes }) => isOpen(allowedRoutes?.namespaces?.from));
  if (open.some(({ name }) => name === owner.sectionName)) return ["virtual_hosts", "routes"];
  const takesListeners = !isKind(parent, "Gateway") || isOpen(parent.spec?.allowedListeners?.namespaces?.from);
  return isMergedClass(gateway) || open.length > 0 || takesListeners ? ["virtual_hosts"] : [];
}

/** How an operation on a route table could come to reach what another namespace adds to it, if it could. */
export function looseness(patch: Patch, { touches }: Applied, setting: Setting): "position" | "selector" | undefined {
  const reached = touches.map(({ address }) => elementsAt(address));
  const hosts = new Map(reached.flatMap(({ host }) => (host ? [[host.index, host] as const] : [])));
  const shared = new Set([...hosts.values()].flatMap((host) => sharedLevels(patch.name, host, setting)));
  if (shared.size === 0) return undefined;
  // `from` is a pointer, and cannot say whose element it means.
  if (patch.jsonPath === undefined || patch.from !== undefined) return "position";
  const { segments } = parse(patch.jsonPath, dialectOf(setting.schema));
  const needsRoutes = shared.has("routes") && reached.some(({ route }) => route);
  const levels: Level[] = needsRoutes ? ["routes"] : ["routes", "virtual_hosts"];
  if (levels.some((level) => isTied(segments, level, setting.namespace))) return undefined;
  const host = segments[segmentAt(segments, "virtual_hosts")];
  return host?.kind === "keys" && host.keys.length === 1 ? "position" : "selector";
}

import { InputError } from "../../adapters/files/text.js";
import { drainsOf } from "../../envoy/drains.js";
import { whyUnserved } from "../../envoy/refused.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import type { Change } from "../../kube/object.js";
import { withChanges } from "../../kube/store.js";
import { deadline } from "../../lib/deadline.js";
import { canonicalText } from "../../lib/json.js";
import { listed } from "../../lib/text.js";
import { gatewayBuild } from "../../patch/environment.js";
import type { World } from "../../review/ports.js";
import { bootstrapOf } from "../../review/replay.js";
import { configAfter } from "../../review/result.js";
import { servedWhileDraining } from "../../traffic/draining.js";
import { entriesOnPort } from "../../traffic/request/chains.js";
import { fitOf, follow, type Passage } from "../../traffic/request/follow.js";
import type { Request } from "../../traffic/request/request.js";
import { entriesOfListener } from "../../traffic/table/entries.js";
import type { Proxy } from "../../xds/proxy.js";
import { Snapshot } from "../../xds/snapshot.js";
import { wayOf, type Setting, type Way } from "./way.js";

/** The way on some proxies, where they hold another config than the one that was traced. */
export interface ProxyWay extends Way {
  readonly proxies: readonly string[];
}

/** Its own members are the way of a new connection, after the changes if there are any. */
export interface Trace extends Way {
  readonly gateway: GatewayId;
  readonly before: Way | null;
  /** On connections that are open to a listener which drains. Without `proxies`, it is the changes that drain it. */
  readonly draining: readonly ProxyWay[];
  readonly live: readonly ProxyWay[];
  /** What the answer rests on, where that may be out of date or incomplete. */
  readonly caveats: readonly string[];
}

interface State extends Setting {
  readonly passage: Passage;
  readonly isDump: boolean;
  readonly caveats: readonly string[];
}

async function stateOf(gateway: GatewayId, request: Request, changes: readonly Change[], world: World): Promise<State> {
  const found = await configAfter(gateway, changes, world, deadline());
  if ("reason" in found) throw new InputError(`the config of ${gateway} is not known: ${found.reason}`);
  const { config = Snapshot.of({}), replay = undefined, base = undefined } = found.kind === "found" ? found : {};
  if (base?.caveat && changes.length > 0) throw new InputError(`all that is known of ${gateway} is ${base.caveat}`);
  const caveats = [
    ...(base?.caveat ? [`this rests on ${base.caveat}`] : []),
    ...(base?.origin === "dump" ? ["a proxy's dump does not show which stored patches made it"] : []),
  ];
  const objects = withChanges(world.objects, changes);
  return {
    config,
    replay,
    objects,
    bootstrap: base?.bootstrap,
    isDump: base?.origin === "dump",
    caveats,
    passage: follow(request, config, world.schema),
  };
}

interface Candidate {
  readonly gateway: GatewayId;
  readonly before: State;
  readonly after: State;
}

function choose(candidates: readonly Candidate[]): Candidate {
  const fit = ({ before, after }: Candidate): number => Math.max(fitOf(before.passage), fitOf(after.passage));
  const best = Math.max(...candidates.map(fit));
  const [chosen, ...others] = candidates.filter((each) => fit(each) === best);
  if (chosen && others.length === 0) return chosen;
  const names = listed(
    [chosen, ...others].flatMap((each) => each?.gateway ?? []),
    10,
  );
  throw new InputError(chosen ? `choose a gateway with --gateway: ${names}` : "name the gateway with --gateway");
}

function byWay(proxies: readonly Proxy[], waysOn: (proxy: Proxy) => Way[]): ProxyWay[] {
  const found = new Map<string, Way & { proxies: string[] }>();
  for (const proxy of proxies)
    for (const way of waysOn(proxy)) {
      const key = canonicalText(way);
      if (!found.get(key)?.proxies.push(proxy.name)) found.set(key, { ...way, proxies: [proxy.name] });
    }
  return [...found.values()];
}

const gist = ({ route, protections, outcome, status, clusters, upstreamPath }: Way): string =>
  JSON.stringify([route, protections, outcome, status, clusters, upstreamPath]);

/** The way on a connection that is open when the changes drain its filter chain. */
function drainedByChanges({ gateway, before, after }: Candidate, request: Request, world: World): ProxyWay[] {
  const { entry } = before.passage;
  const [{ schema }, build] = [world, gatewayBuild(gateway, world)];
  const drains = drainsOf({ gateway, changes: after.config.changesSince(before.config), schema, build }, []);
  const chain = entry?.chain?.node.name ?? "";
  if (!entry || !drains.some(({ listener, chains }) => listener === entry.listener && chains.includes(chain)))
    return [];
  const config = servedWhileDraining([entry], before.config, after.config);
  return [{ ...wayOf(follow(request, config, schema, [entry]), { config, objects: before.objects }), proxies: [] }];
}

/** A request's way through whichever of `gateways` serves it, without and with `changes`. */
export async function trace(
  request: Request,
  gateways: readonly GatewayId[],
  changes: readonly Change[],
  world: World,
): Promise<Trace> {
  const [candidates, failures] = [[] as Candidate[], [] as InputError[]];
  let unserved: InputError | undefined;
  for (const gateway of gateways) {
    try {
      const before = await stateOf(gateway, request, [], world);
      const after = changes.length > 0 ? await stateOf(gateway, request, changes, world) : before;
      if ([before, after].every(({ config }) => config.names("Listener").length === 0))
        unserved ??= new InputError(`there is no config for ${gateway}: no such gateway is served`);
      else candidates.push({ gateway, before, after });
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      failures.push(error);
    }
  }
  const failure = failures[0] ?? unserved;
  if (failure && !candidates.some(({ before, after }) => before.passage.listener ?? after.passage.listener))
    throw failure;
  const chosen = choose(candidates);
  const { gateway, before, after } = chosen;
  const { proxies, problems } = await world.proxies.current(gateway, deadline());
  const { schema, objects } = world;
  const wayIn = (state: State): Way =>
    wayOf(state.passage, { ...state, bootstrap: bootstrapOf({ ...state, origin: "file" }, proxies) });
  const current = wayIn(before);
  const bootstrap = bootstrapOf({ ...after, origin: "file" }, proxies);
  const build = gatewayBuild(gateway, { ...world, objects: after.objects }, bootstrap);
  const refusal =
    after.isDump && after === before ? undefined : whyUnserved(after.config, { schema, build, bootstrap });

  const draining = byWay(proxies, ({ dump: { listeners, config: held, bootstrap } }) =>
    [...listeners.values()].flatMap(({ draining: copy }) => {
      const entries = entriesOnPort(copy ? entriesOfListener(copy, schema) : [], request);
      const config = after === before ? held : servedWhileDraining(entries, held, after.config);
      return entries.length > 0 ? wayOf(follow(request, config, schema, entries), { config, objects, bootstrap }) : [];
    }),
  );
  const live = byWay(proxies, ({ dump: { config, bootstrap } }) =>
    [wayOf(follow(request, config, schema), { config, objects, bootstrap })].filter(
      (way) => gist(way) !== gist(current),
    ),
  );
  return {
    gateway,
    ...wayIn(after),
    before: after === before ? null : current,
    draining: [...drainedByChanges(chosen, request, world), ...draining],
    live,
    caveats: [
      ...(refusal ? [refusal] : []),
      ...new Set([...before.caveats, ...after.caveats, ...problems, ...failures.map(({ message }) => message)]),
    ],
  };
}

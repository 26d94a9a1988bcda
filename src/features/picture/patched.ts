import { canonicalText, objectAt, stringAt, type JsonObject } from "../../lib/json.js";
import type { Touch } from "../../patch/draft.js";
import type { Applied } from "../../patch/operation.js";
import { isApplied, stepsOf, type Replay } from "../../patch/replay.js";
import type { EffectiveRoute, Entry, Scope } from "../../traffic/table/types.js";
import { elementsAt, routeTableName } from "../../traffic/walk.js";
import { elementsOf, pathOf, resolve } from "../../xds/address.js";

const idOf = (route: JsonObject): string => stringAt(route, "name") ?? canonicalText(route.match ?? {});

/** The innermost part of the picture that a touch lies in. */
function partOf({ type, name, after }: Applied, { address, effect }: Touch): (string | undefined)[] {
  if (type === "Listener") {
    const chain = elementsOf(address).find(({ list }) => list === "filter_chains");
    return chain ? [type, name, chain.name] : [type, name];
  }
  if (type !== "RouteConfiguration") return [type === "Secret" ? type : "Cluster", name];
  const { host, route } = elementsAt(address);
  if (!host) return [type, name];
  const isRemoved = effect === "remove" && address.length === 4;
  const at = address.slice(0, 4);
  // An operation that renames a route leaves it where it was.
  const node = route && !isRemoved ? (objectAt(resolve(after, at)) ?? objectAt(after, ...pathOf(at))) : undefined;
  return node ? [type, name, host.name, idOf(node)] : [type, name, host.name];
}

const tableOf = ({ manager }: Entry): string | undefined => manager && routeTableName(manager);

/** The policies that write to each listener, virtual host, route and cluster. */
export class Patched {
  readonly #byPart = new Map<string, Set<string>>();

  constructor(replay: Replay | undefined) {
    for (const { policy, outcome } of replay ? stepsOf(replay).filter(isApplied) : []) {
      for (const touch of outcome.touches.filter(({ effect }) => effect !== "read")) {
        const key = JSON.stringify(partOf(outcome, touch));
        this.#byPart.set(key, (this.#byPart.get(key) ?? new Set<string>()).add(policy.id));
      }
    }
  }

  #at(...parts: (string | undefined)[][]): string[] {
    return [...new Set(parts.flatMap((part) => [...(this.#byPart.get(JSON.stringify(part)) ?? [])]))];
  }

  entry(entry: Entry): string[] {
    const { listener, chain } = entry;
    return this.#at(
      ["Listener", listener],
      ["Listener", listener, chain?.node.name],
      ["RouteConfiguration", tableOf(entry)],
    );
  }

  host({ entry, host }: Scope): string[] {
    return this.#at(["RouteConfiguration", tableOf(entry), stringAt(host, "name")]);
  }

  route({ scope: { entry, host }, node }: EffectiveRoute): string[] {
    return this.#at(["RouteConfiguration", tableOf(entry), stringAt(host, "name"), idOf(node)]);
  }

  backend({ action }: EffectiveRoute): string[] {
    return action.kind === "forward" ? this.#at(...action.targets.map(({ cluster }) => ["Cluster", cluster])) : [];
  }
}

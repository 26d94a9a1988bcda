import type { GatewayId } from "../../kube/gateway-id.js";
import { stringsAt, objectAt } from "../../lib/json.js";
import { isApplied, stepsOf, type Replay } from "../../patch/replay.js";
import { inventoryOf, type InventoryKind, type Listed } from "../../rewrite/inventory.js";
import { jsonPathOf } from "../../rewrite/pointer.js";
import type { Cluster } from "../../rewrite/trial.js";
import { actionOf } from "../../traffic/table/actions.js";
import { backendsOf, backendsText } from "../../traffic/table/backends.js";
import { entriesOfListener } from "../../traffic/table/entries.js";
import { ownerText } from "../../traffic/table/owners.js";
import { entryText, matchText } from "../../traffic/table/text.js";
import { elementsOf, keyOf, resolve } from "../../xds/address.js";
import { resourceTypeUrl } from "../../xds/resource.js";
import type { Schema } from "../../xds/schema.js";
import type { Snapshot } from "../../xds/snapshot.js";

/** One line of `ls`. It holds no value of the config but names, hosts and paths. */
export interface Row {
  readonly gateway: GatewayId;
  readonly kind: InventoryKind;
  readonly name: string;
  readonly summary: string;
  /** Such as `HTTPRoute shop/cart`. */
  readonly owner: string | null;
  /** The other Gateways and ListenerSets that a patch on it would reach. */
  readonly sharedWith: readonly string[];
  /** The members of a `jsonPatches` entry that address it. */
  readonly patch: { readonly type: string; readonly name: string; readonly jsonPath?: string };
  readonly merge: Listed["merge"] | null;
}

function routeSummary({ node, spot }: Listed, config: Snapshot): string {
  const [domain = ""] = stringsAt(resolve(config.get(spot.type, spot.name), spot.address.slice(0, 2)), "domains");
  const action = actionOf(node);
  const end =
    action.kind === "forward"
      ? backendsText(backendsOf(action.targets, config))
      : action.kind === "unknown"
        ? action.reason
        : `${action.kind === "redirect" ? "redirect" : "response"} ${action.status}`;
  return `${domain} ${matchText(objectAt(node, "match") ?? {})} -> ${end}`;
}

const summaries: Readonly<Record<InventoryKind, (item: Listed, config: Snapshot, schema: Schema) => string>> = {
  listeners: ({ node }, _config, schema) => [...new Set(entriesOfListener(node, schema).map(entryText))].join(", "),
  filters: ({ node, spot }) => {
    const chain = elementsOf(spot.address).find(({ list }) => list === "filter_chains");
    return [chain && `in chain ${chain.name}`, node.disabled && "off unless a route enables it"]
      .filter(Boolean)
      .join(", ");
  },
  hosts: ({ node }) => stringsAt(node, "domains").join(", "),
  routes: routeSummary,
  clusters: ({ name }, config) => {
    const text = backendsText(backendsOf([{ cluster: name, share: 1 }], config));
    return text === `cluster ${name}` ? "" : text;
  },
};

/** By place, the policy that adds each resource and each item of a list. */
function additionsIn(replay: Replay): Map<string, string> {
  const added = new Map<string, string>();
  for (const { policy, outcome } of stepsOf(replay).filter(isApplied)) {
    const inserts = outcome.touches.filter(({ effect }) => effect === "insert").map(({ address }) => address);
    for (const address of outcome.before ? inserts : [[]])
      added.set(`${outcome.type} ${outcome.name} ${keyOf(address)}`, `EnvoyPatchPolicy ${policy.id}`);
  }
  return added;
}

/** What a gateway's config holds after all its patches. */
export function rowsOf(gateway: GatewayId, kinds: readonly InventoryKind[], replay: Replay, cluster: Cluster): Row[] {
  const { config } = replay;
  const added = additionsIn(replay);
  const adderOf = ({ spot: { type, name, address } }: Listed): string | undefined =>
    [
      address,
      ...elementsOf(address)
        .map((element) => element.address)
        .reverse(),
      [],
    ]
      .map((around) => added.get(`${type} ${name} ${keyOf(around)}`))
      .find(Boolean);
  return kinds.flatMap((kind) =>
    inventoryOf(kind, { gateway, config, cluster }).map((item) => {
      const { type, name, address } = item.spot;
      const owner = adderOf(item) ?? (item.owner ? ownerText(item.owner) : null);
      const sharers = new Set(item.sharers?.map(ownerText));
      if (item.owner) sharers.delete(ownerText(item.owner));
      return {
        gateway,
        kind,
        name: item.name,
        summary: summaries[kind](item, config, cluster.schema),
        owner,
        sharedWith: [...sharers],
        patch: { type: resourceTypeUrl(type), name, jsonPath: address.length > 0 ? jsonPathOf(address) : undefined },
        merge: item.merge ?? null,
      };
    }),
  );
}

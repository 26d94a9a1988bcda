import type { Drain } from "../../envoy/drains.js";
import type { GatewayId } from "../../kube/gateway-id.js";
import { deadline } from "../../lib/deadline.js";
import { counted, listed } from "../../lib/text.js";
import type { World } from "../../review/ports.js";
import type { Entry } from "../../traffic/table/types.js";
import type { Schema } from "../../xds/schema.js";
import type { Compared } from "../diff/configs.js";
import { observe } from "../status/gateway.js";
import type { Rejection } from "../status/rejections.js";
import { routeTableName } from "../../traffic/walk.js";
import { drawListeners, type Picture } from "./picture.js";

/** A gateway after a commit, with what the commit changes and drains. */
export function changePicture(
  { gateway, before, after, found }: Compared,
  drains: readonly Drain[],
  schema: Schema,
): Picture {
  const alertsOn = ({ listener, chain }: Entry): string[] => {
    const drain = drains.find(
      (each) =>
        each.gateway === gateway &&
        each.listener === listener &&
        (each.scope === "listener" || each.chains.includes(chain?.node.name ?? "")),
    );
    if (!drain) return [];
    return [
      `will drain${drain.connections === null ? "" : `, with ${counted(drain.connections, "connection")} open on the listener`}`,
    ];
  };
  return {
    gateway,
    listeners: drawListeners({ before, config: after, replay: found?.replay, schema, alertsOn }),
    notes: found?.base.origin === "dump" ? ["The patches that the config dump already holds are not marked."] : [],
  };
}

/** A gateway as its stored objects make it, with the listeners that its proxies drain, warm or reject. */
export async function livePicture(
  gateway: GatewayId,
  rejections: readonly Rejection[],
  world: World,
): Promise<Picture> {
  const live = await world.proxies.current(gateway, deadline());
  const { lookup, replay } = await observe(gateway, live, world, deadline());
  if (lookup.kind !== "found")
    return {
      gateway,
      listeners: [],
      notes: [`There is no config to draw: ${"reason" in lookup ? lookup.reason : "it is not served"}.`],
    };
  // A dump holds the patches already.
  const config = replay && lookup.base.origin !== "dump" ? replay.config : lookup.base.config;
  const podsWith = (listener: string, state: "draining" | "warming"): string[] =>
    live.proxies.filter(({ dump }) => dump.listeners.get(listener)?.[state]).map(({ name }) => name);
  const alertsOn = ({ listener, manager }: Entry): string[] => {
    const [draining, warming] = [podsWith(listener, "draining"), podsWith(listener, "warming")];
    const names = { Listener: listener, RouteConfiguration: manager && routeTableName(manager) } as Record<
      string,
      string | undefined
    >;
    const refused = rejections.filter((each) => each.gateway === gateway && names[each.type] === each.name);
    return [
      ...(draining.length > 0 ? [`an older copy drains on ${counted(draining.length, "pod")}`] : []),
      ...(warming.length > 0 ? [`warming on ${counted(warming.length, "pod")}`] : []),
      ...refused.map(({ type, pods }) => `its ${type} is rejected by ${counted(pods.length, "pod")}`),
    ];
  };
  const gone = [...new Set(live.proxies.flatMap(({ dump }) => [...dump.listeners.keys()]))].filter(
    (name) => !config.get("Listener", name) && podsWith(name, "draining").length > 0,
  );
  const notes = [
    lookup.base.origin === "dump" ? "This is what a proxy holds." : "This is what the stored objects make.",
    ...(lookup.base.caveat ? [`It rests on ${lookup.base.caveat}.`] : []),
    ...(gone.length > 0 ? [`Removed listeners still drain: ${listed(gone)}.`] : []),
  ];
  return { gateway, notes, listeners: drawListeners({ config, replay, schema: world.schema, alertsOn }) };
}

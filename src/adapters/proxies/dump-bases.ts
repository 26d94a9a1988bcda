import { targetOfGateway, type GatewayId } from "../../kube/gateway-id.js";
import type { ObjectStore } from "../../kube/store.js";
import type { Base, BaseLookup, BaseSource, ProxySource } from "../../review/ports.js";
import type { ConfigDump } from "../../xds/dump.js";
import { resourceTypes } from "../../xds/resource.js";

export const baseFrom = ({ config, listed, bootstrap }: ConfigDump, origin: Base["origin"]): Base => ({
  config,
  origin,
  bootstrap,
  unlisted: resourceTypes.filter((type) => !listed.has(type)),
});

const untranslated: BaseLookup = { kind: "unknown", reason: "only a twin can translate this change (--envoy-gateway)" };

/** The bases to be had without a twin: unpatched config that was given, or else what a proxy runs. */
export function basesWithoutTwin(
  given: (gateway: GatewayId) => ConfigDump | undefined,
  proxies: ProxySource,
  objects: ObjectStore,
): BaseSource {
  return {
    async current(gateway, signal) {
      const unpatched = given(gateway);
      if (unpatched) return { kind: "found", base: baseFrom(unpatched, "file") };
      const live = await proxies.current(gateway, signal);
      const proxy = live.proxies.find(({ terminating }) => !terminating) ?? live.proxies[0];
      if (proxy) return { kind: "found", base: baseFrom(proxy.dump, "dump") };
      const { kind, namespace, name } = targetOfGateway(gateway);
      return objects.get(kind, namespace, name)
        ? { kind: "unknown", reason: live.problems[0] ?? "there is no twin, base or config dump for it" }
        : { kind: "absent" };
    },
    whatIf: (_changes, gateways) =>
      Promise.resolve(new Map(gateways.map((gateway) => [gateway, { before: untranslated, after: untranslated }]))),
  };
}

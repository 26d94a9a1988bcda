import type { KubeObject } from "../../../kube/object.js";
import { serviceLabels } from "../../../kube/references.js";
import { isKind, itemsOf } from "../../../kube/types.js";
import { listAt, numberAt } from "../../../lib/json.js";
import { memoised } from "../../../lib/memo.js";
import { madeUp } from "../kinds.js";

/** Host names make a DNS cluster that holds them, so these slices are shown as they are. */
export const holdsHostNames = (slice: KubeObject | undefined): boolean => slice?.addressType === "FQDN";

export const hasEndpoints = (slice: KubeObject | undefined): boolean => listAt(slice, "endpoints").length > 0;

/** From the ranges kept for documentation. */
const standIns = { IPv4: "192.0.2.1", IPv6: "2001:db8::1" };

export const standInAddress = (service: KubeObject): string => (isIpv6(service) ? standIns.IPv6 : standIns.IPv4);

export const isStandInAddress = (address: string): boolean => Object.values(standIns).includes(address);

const isIpv6 = (service: KubeObject): boolean => isKind(service, "Service") && service.spec?.ipFamilies?.[0] === "IPv6";

/** One ready endpoint on every port. Without any, Envoy Gateway drops the cluster and whatever filter needs it. */
export const standInSlice = memoised((service: KubeObject): KubeObject => {
  const { namespace = "", name } = service.metadata;
  const ports = isKind(service, "Service", "ServiceImport") ? service.spec?.ports : undefined;
  return madeUp(
    "EndpointSlice",
    { namespace, name: `${name}.${service.kind}`, labels: { [serviceLabels[service.kind] ?? ""]: name } },
    {
      addressType: isIpv6(service) ? "IPv6" : "IPv4",
      endpoints: [{ addresses: [standInAddress(service)], conditions: { ready: true } }],
      ports: itemsOf(ports).map((port) => ({
        name: port.name ?? "",
        protocol: port.protocol ?? "TCP",
        port: numberAt(port, "targetPort") ?? port.port ?? 0,
      })),
    },
  );
});

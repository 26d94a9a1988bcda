declare const brand: unique symbol;

/**
 * The name under which Envoy Gateway serves one config: `namespace/name` of a Gateway or, under mergeGateways, the name
 * of its GatewayClass. It is text at run time, so it serves as a key and in messages, but only this module builds or reads it.
 */
export type GatewayId = string & { readonly [brand]: true };

/** The object that a gateway is named after, which is also the `targetRef` of a policy on it. */
export type GatewayTarget =
  | { readonly kind: "Gateway"; readonly namespace: string; readonly name: string }
  | { readonly kind: "GatewayClass"; readonly namespace?: undefined; readonly name: string };

export const gatewayId = (namespace: string | undefined, name: string): GatewayId =>
  `${namespace ?? "default"}/${name}` as GatewayId;

export const mergedClassId = (gatewayClass: string): GatewayId => gatewayClass as GatewayId;

/** For text from outside, such as a flag, a stored record or the cluster name of an xDS node. */
export const parseGatewayId = (text: string): GatewayId => text as GatewayId;

export function targetOfGateway(id: GatewayId): GatewayTarget {
  const slash = id.indexOf("/");
  return slash < 0
    ? { kind: "GatewayClass", name: id }
    : { kind: "Gateway", namespace: id.slice(0, slash), name: id.slice(slash + 1) };
}

export const isMergedClass = (id: GatewayId): boolean => targetOfGateway(id).kind === "GatewayClass";

/** A merged class is in no namespace. */
export const isInNamespace = (id: GatewayId, namespace: string): boolean => targetOfGateway(id).namespace === namespace;

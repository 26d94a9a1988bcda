import { isList, isObject, numberAt, stringAt, type Json } from "../lib/json.js";
import { kindInfo } from "./kinds.js";
import { objectKey, type KubeObject } from "./object.js";

interface ServiceUse {
  readonly namespace: string;
  readonly name: string;
  readonly port: number;
  readonly protocol: string;
}

/** The object may still lack its defaults, so a reference with no kind counts. */
function servicesUsedBy(object: KubeObject): ServiceUse[] {
  const visit = (value: Json | undefined, field: string): ServiceUse[] => {
    if (isList(value)) return value.flatMap((item) => visit(item, field));
    if (!isObject(value)) return [];
    const inner = Object.entries(value).flatMap(([key, member]) => visit(member, key));
    const [name, port] = [stringAt(value, "name"), numberAt(value, "port")];
    const isService = /^backendRefs?$/.test(field) && (value.kind ?? "Service") === "Service" && !value.group;
    if (!(isService || field === "kubernetesService") || !name || !Number.isInteger(port) || !port) return inner;
    const namespace = stringAt(value, "namespace") ?? object.metadata.namespace ?? "";
    return [{ namespace, name, port, protocol: object.kind === "UDPRoute" ? "UDP" : "TCP" }, ...inner];
  };
  return kindInfo(object) && object.kind !== "EnvoyPatchPolicy" ? visit(object.spec, "spec") : [];
}

/** A Service for each one that `users` name, with the ports that they ask for. */
export function servicesFor(users: readonly KubeObject[]): KubeObject[] {
  const uses = new Map<string, { first: ServiceUse; ports: Map<string, Json> }>();
  for (const use of users.flatMap(servicesUsedBy)) {
    const key = objectKey("Service", use.namespace, use.name);
    const known = uses.get(key) ?? { first: use, ports: new Map<string, Json>() };
    const name = `${use.protocol.toLowerCase()}-${use.port}`;
    known.ports.set(name, { name, port: use.port, protocol: use.protocol });
    uses.set(key, known);
  }
  return [...uses.values()].map(({ first: { namespace, name }, ports }) => ({
    apiVersion: "v1",
    kind: "Service",
    metadata: { namespace, name },
    spec: { ports: [...ports.values()] },
  }));
}

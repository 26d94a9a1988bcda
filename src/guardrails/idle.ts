import type { Fact } from "../findings/fact.js";
import { objectAlone } from "../findings/premises.js";
import { servedGateways } from "../kube/gateways.js";
import type { Environment } from "../patch/environment.js";
import { commonCodes } from "./common.js";
import type { Guardrail } from "./guardrail.js";
import { namesGateway, selectsNamespace } from "./select.js";

const selecting = ["namespaceSelector", "gateways", "requesters", "action"];

/** A typo in a selector leaves everybody unguarded. A guardrail may rightly come first, so this is only advice. */
export function idleFacts(guardrail: Guardrail, { objects, controller }: Environment): Fact[] {
  const fact = (place: string, cause: string, fix: string): Fact[] => [
    { code: commonCodes.PW638, restsOn: objectAlone, place, cause, fix },
  ];
  if (Object.keys(guardrail.spec).every((key) => selecting.includes(key)))
    return fact("spec", "it has no rule", "give it a profile, validations or another rule");
  const namespaces = objects.list("Namespace").map(({ metadata }) => metadata.name);
  if (namespaces.length > 0 && !namespaces.some((name) => selectsNamespace(guardrail, name, objects)))
    return fact("spec.namespaceSelector", "it selects no namespace that exists", "compare it with their labels");
  const gateways = [...servedGateways(objects, controller).keys()];
  return gateways.length > 0 && !gateways.some((gateway) => namesGateway(guardrail, gateway, objects))
    ? fact("spec.gateways", "it names no Gateway that exists", "write namespace/name, or the name of a merged class")
    : [];
}

import type { Context } from "../../checks/context.js";
import type { MayDo } from "../../kube/access.js";
import { targetOfGateway, type GatewayId } from "../../kube/gateway-id.js";
import { groupOf, knownKinds } from "../../kube/kinds.js";
import { objectKey } from "../../kube/object.js";
import { appliesInAnyOrder, type Requester } from "../../kube/requester.js";
import type { ObjectStore } from "../../kube/store.js";
import { mapConcurrently } from "../../lib/concurrency.js";
import { groupBy } from "../../lib/lists.js";

/** An object that a requester may or may not change. Without a name, it stands for all of its kind. */
export interface Subject {
  readonly kind: string;
  readonly namespace?: string;
  readonly name?: string;
}

export const keyOfSubject = ({ kind, namespace, name = "" }: Subject): string => objectKey(kind, namespace, name);

/** The API server allows this group everything, whatever its authorisers say. */
export const isSuperuser = (requester?: Requester): boolean => requester?.groups.includes("system:masters") === true;

/** A right to objects by name is looked for only where a namespace has this few at stake. */
const mostByName = 16;
const parallelQuestions = 8;

/** While a Gateway does not exist, its class could be any. */
export function classBehind(gateway: GatewayId, objects: ObjectStore): Subject {
  const { kind, namespace, name } = targetOfGateway(gateway);
  return {
    kind: "GatewayClass",
    name: kind === "Gateway" ? objects.get(kind, namespace, name)?.spec?.gatewayClassName : name,
  };
}

/** A GitOps controller applies what anyone wrote, so its rights say nothing of the author's. */
export const isSharedIdentity = ({ requester, options }: Context): boolean =>
  appliesInAnyOrder(requester, options.anyOrderRequesters ?? []);

/** Asks about a whole kind, then a namespace, then a name, so that an admin costs one question for each kind. */
async function refusedBy(mayDo: MayDo, requester: Requester, subjects: readonly Subject[]): Promise<Subject[]> {
  const answers = new Map<string, Promise<boolean>>();
  const mayChange = ({ kind, namespace, name }: Subject): Promise<boolean> => {
    const known = knownKinds.find((each) => each.kind === kind);
    const access = { group: groupOf(known?.apiVersion ?? ""), resource: known?.plural ?? "*", namespace, name };
    const ask = (verb: string): Promise<boolean> => mayDo(requester, { ...access, verb });
    const key = JSON.stringify(access);
    const answer = answers.get(key) ?? ask("update").then((allowed) => allowed || ask("patch"));
    answers.set(key, answer);
    return answer;
  };
  const refused: Subject[] = [];
  const groups = [...groupBy(subjects, ({ kind, namespace }) => `${kind} ${namespace}`).values()];
  await mapConcurrently(groups, parallelQuestions, async (group) => {
    const { kind = "", namespace } = group[0] ?? {};
    if ((await mayChange({ kind })) || (await mayChange({ kind, namespace }))) return;
    const isFew = new Set(group.map(({ name }) => name)).size <= mostByName;
    for (const subject of group) if (!isFew || !(await mayChange(subject))) refused.push(subject);
  });
  return refused;
}

/** Those that the requester may not change. Undefined where there is nobody to ask, or to ask about. It may reject. */
export async function refusedAmong(
  subjects: readonly Subject[],
  { requester, mayDo }: Context,
): Promise<ReadonlySet<Subject> | undefined> {
  if (isSuperuser(requester)) return new Set();
  return requester && mayDo && new Set(await refusedBy(mayDo, requester, subjects));
}

/** Whether the requester is known to be one of those who run the gateway, in person. */
export async function isOperator(gateway: GatewayId, context: Context): Promise<boolean> {
  if (isSharedIdentity(context)) return false;
  const refused = await refusedAmong([classBehind(gateway, context.objects)], context).catch(() => undefined);
  return refused?.size === 0;
}

import type { Logger } from "pino";
import { pathOf } from "../../adapters/cluster/api.js";
import { guardrailsIn } from "../../guardrails/guardrail.js";
import { suppliersOf, suppliesFor } from "../../guardrails/require/supply.js";
import { gatewayId, targetOfGateway, type GatewayId } from "../../kube/gateway-id.js";
import { nameOf, type Change, type KubeObject } from "../../kube/object.js";
import { equal } from "../../lib/json.js";
import type { Policy } from "../../patch/policy.js";
import { isSupplied } from "../../patch/supplied.js";
import { policiesOn } from "../../patch/targets.js";
import type { Base, World } from "../../review/ports.js";
import { replayOnce } from "../../review/replay.js";
import { renamesFor } from "../../review/writes.js";
import { entriesOf, withEntries } from "../../rewrite/entries.js";
import { renamedIn, type Renamed } from "../../rewrite/renamed.js";
import { renamesBetween, type Rename } from "../../traffic/renames.js";
import { declaredSections } from "../../traffic/sections.js";
import { parseQuicName, parseSectionName } from "../../xds/names.js";
import type { Snapshot } from "../../xds/snapshot.js";
import { patchPolicies } from "../history/rollback.js";
import { follow, recordRenames, suppliedKeys, supply, type WriterApi } from "./writer.js";

/** The API server gives up on a request after this long, so a change that a write made way for has happened or never will. */
const requestMilliseconds = 60_000;

/** Runs one step, and keeps its failure from the others. */
type Attempt = (what: string, work: () => Promise<unknown>) => Promise<unknown>;

/** Finishes what admission began, and does what it could not: no webhook sees a certificate come or go. */
export class Upkeep {
  /** The last config whose names every policy has followed. */
  readonly #bases = new Map<GatewayId, Snapshot>();
  /** The uid of the Gateway of that name which was last deleted. */
  readonly #deleted = new Map<GatewayId, string>();

  constructor(
    private readonly api: WriterApi,
    private readonly log: Pick<Logger, "info">,
    private readonly attempt: Attempt,
  ) {}

  /** A Gateway may come and go between two visits. */
  observe({ before, after }: Change): void {
    if (after || before.kind !== "Gateway" || !before.metadata.uid) return;
    this.#deleted.set(gatewayId(before.metadata.namespace, before.metadata.name), before.metadata.uid);
  }

  keepOnly(gateways: ReadonlySet<GatewayId>): void {
    for (const known of [this.#bases, this.#deleted])
      for (const gateway of known.keys()) if (!gateways.has(gateway)) known.delete(gateway);
  }

  /** `world.objects` must hold only what is stored. */
  async visit(gateway: GatewayId, world: World, signal: AbortSignal): Promise<void> {
    const policies = policiesOn(gateway, world.objects);
    if (world.staleness) return;
    if (policies.length === 0 && suppliersOf(gateway, world.objects).length === 0)
      return void this.#bases.delete(gateway);
    const { kind, namespace, name } = targetOfGateway(gateway);
    const target = world.objects.get(kind, namespace, name);
    const lookup = target ? await world.bases.current(gateway, signal) : ({ kind: "absent" } as const);
    const base =
      lookup.kind === "found" && lookup.base.origin === "twin" && !lookup.base.caveat ? lookup.base : undefined;
    if (base && world.options.followRenames !== false) await this.#follow(gateway, base.config, policies, world);
    if ((base ?? lookup.kind === "absent") && world.options.supply !== false && world.controller.patchPoliciesEnabled)
      await this.#supply(gateway, base, target, world);
  }

  async #follow(gateway: GatewayId, base: Snapshot, policies: readonly Policy[], world: World): Promise<void> {
    const sections = new Map(declaredSections(gateway, world).map((section) => [section.id, section]));
    const sectionOf = (name: string) => sections.get(name) ?? sections.get(parseQuicName(name) ?? "");
    const renames = renamesBetween(this.#bases.get(gateway) ?? base, base);
    let isDone = true;
    for (const policy of policies) {
      const records = renamedIn(policy.object);
      const isDue = ({ type, from, to }: Rename): boolean => {
        const named = parseSectionName(from);
        const isOthers = (named?.listenerSet ?? named?.gateway)?.namespace !== policy.namespace;
        const [old, now] = [sectionOf(from), sectionOf(to)];
        const isByCertificate = old && old.port === now?.port && old.protocol !== "HTTP";
        const isFollowed = policy.patches.some((patch) => patch.type === type && patch.name === to);
        return Boolean(named && (isOthers || isByCertificate)) && !isFollowed;
      };
      const isOver = ({ type, from: [old = ""], to, at, pending }: Renamed): boolean =>
        pending === true &&
        (Math.abs(world.now - at) > requestMilliseconds || (base.get(type, to) !== undefined && !sectionOf(old)));
      const due = renamesFor(policy, renames).filter(isDue);
      if (due.length === 0 && !records.some(isOver)) continue;
      const settled = records.map((record) => (isOver(record) ? { ...record, pending: undefined } : record));
      const done = await this.attempt(`give ${policy.id} its listener's new name`, async () => {
        await (due.length > 0
          ? follow(this.api, policy.object, due, { at: world.now })
          : recordRenames(this.api, policy.object, settled));
        this.log.info({ policy: policy.id }, "the policy followed its listener's new name");
        return true;
      });
      isDone &&= done === true || due.length === 0;
    }
    if (isDone) this.#bases.set(gateway, base);
  }

  async #supply(
    gateway: GatewayId,
    base: Base | undefined,
    target: KubeObject | undefined,
    world: World,
  ): Promise<void> {
    const policies = policiesOn(gateway, world.objects);
    const stored = policies.map(({ object }) => object).filter(isSupplied);
    if (stored.length === 0 && suppliersOf(gateway, world.objects).length === 0) return;
    const gapsWith = async (some: readonly Policy[]): Promise<KubeObject[]> =>
      base ? suppliesFor(await replayOnce(base, some, world), gateway, world) : [];
    const wanted = await gapsWith(policies.filter(({ object }) => !isSupplied(object)));
    const holds = (object: KubeObject, policy: KubeObject): boolean =>
      nameOf(object) === nameOf(policy) &&
      entriesOf(policy).every((entry) => entriesOf(object).some((had) => equal(had, entry)));
    const lacking = (await gapsWith(policies)).filter((policy) => !stored.some((object) => holds(object, policy)));
    for (const policy of lacking)
      await this.attempt(`store ${nameOf(policy)}`, () => supply(this.api, policy, world.now, target?.metadata.uid));
    // A broken guardrail may have been the one that wants them.
    if (lacking.length > 0 || (base && guardrailsIn(world.objects).some(({ faults }) => faults.length > 0))) return;

    for (const object of stored) {
      const { namespace, name, annotations = {}, resourceVersion = "" } = object.metadata;
      const hasHappened =
        !target && this.#deleted.has(gateway) && annotations[suppliedKeys.for] === this.#deleted.get(gateway);
      if (!hasHappened && world.now - Date.parse(annotations[suppliedKeys.at] ?? "") < requestMilliseconds) continue;
      const next = wanted.find((policy) => nameOf(policy) === nameOf(object));
      if (next && holds(next, object)) continue;
      // Both fail if an admission has counted on the policy since it was read.
      await this.attempt(`tidy ${nameOf(object)}`, () =>
        next
          ? this.api.update(patchPolicies, withEntries(object, entriesOf(next)))
          : this.api.call("DELETE", pathOf(patchPolicies, namespace, name), {
              body: { preconditions: { resourceVersion } },
            }),
      );
    }
  }
}

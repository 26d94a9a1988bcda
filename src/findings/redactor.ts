import { isObject, objectAt, stringAt, toPointer, type Json, type JsonObject } from "../lib/json.js";
import { memoised } from "../lib/memo.js";
import { clip, quoted, shown, sortOf } from "../lib/text.js";
import { isApplied } from "../patch/replay.js";
import { submittedSteps, type Simulation } from "../patch/simulation.js";
import { elementsOf, pathOf, resolve, type Address } from "../xds/address.js";
import { follow, isSensitive } from "../xds/fields.js";
import { hasParts, mentionsNamespace } from "../xds/names.js";
import { ownerOf, type Owner, type ResourceType } from "../xds/resource.js";
import { seesWholeGateway } from "./tenants.js";

/** A place in a named resource. */
export interface Spot {
  readonly type: ResourceType;
  readonly name: string;
  readonly address: Address;
}

/** Fields that often hold credentials although Envoy does not mark them. */
const privateFields =
  /^(inline_string|inline_bytes|raw_value|initial_metadata|context_extensions|request_headers_to_add|headers_to_add)$/;

export const isPrivateField = (name: string): boolean => privateFields.test(name);

/** Config is immutable, so these are known again by identity for as long as nothing else edits them. */
const insertedBy = memoised(
  (simulation: Simulation): ReadonlySet<Json | undefined> =>
    new Set(
      submittedSteps(simulation)
        .filter(isApplied)
        .flatMap(({ patch, outcome: { touches, after } }) =>
          touches
            .filter(({ effect }) => effect === "insert" && isObject(patch.value))
            .map(({ address }) => objectAt(resolve(after, address)) ?? {}),
        ),
    ),
);

/**
 * Words config for the author of a change. The namespace of a Gateway sees all of it; any other sees its own elements
 * and those that nobody owns. Nobody sees a secret.
 */
export class Redactor {
  readonly seesAll: boolean;

  constructor(private readonly simulation: Simulation) {
    this.seesAll = seesWholeGateway(simulation);
  }

  /** Envoy Gateway puts the owner's namespace in the names that it makes, between slashes. */
  private mayName(name: string, owner: Owner | undefined): boolean {
    const { namespace } = this.simulation;
    return (
      this.seesAll ||
      (owner ? owner.namespace === namespace : !hasParts(name) || mentionsNamespace(name, namespace ?? ""))
    );
  }

  /** A filter that is made for one policy has that policy's namespace in its name. */
  mayNameFilter(name: string): boolean {
    return this.mayName(name, undefined);
  }

  mayNameResource(type: ResourceType, name: string): boolean {
    if (this.seesAll) return true;
    const { before, after, submitted } = this.simulation;
    if (submitted?.patches.some((patch) => patch.name === name)) return true;
    const owner = ownerOf(after.base.get(type, name) ?? before.base.get(type, name));
    // A cluster without an owner may be named for somebody's URL.
    return (owner !== undefined || type !== "Cluster" || hasParts(name)) && this.mayName(name, owner);
  }

  /** Whether the spot is in a named item that the submitted policy spells out. */
  private isSubmitted({ type, name, address }: Spot): boolean {
    const inserted = insertedBy(this.simulation);
    const isInserted = (element: { address: Address }): boolean =>
      inserted.has(resolve(this.simulation.after.config.get(type, name), element.address));
    return inserted.size > 0 && elementsOf(address).some(isInserted);
  }

  /** The innermost element with an owner decides: a route is its own namespace's, whoever owns the virtual host. */
  maySee({ type, name, address }: Spot): boolean {
    if (this.seesAll) return true;
    const { before, after } = this.simulation;
    const elements = elementsOf(address);
    const owned = elements.findLastIndex((element) => element.owner);
    const keys = address.filter((part) => typeof part === "string");
    const shared = type === "Listener" || type === "RouteConfiguration";
    const resource = after.base.get(type, name) ?? before.base.get(type, name);
    return (
      (shared || !resource || (hasParts(name) && this.mayName(name, ownerOf(resource)))) &&
      (elements.slice(Math.max(owned, 0)).every((element) => this.mayName(element.name, element.owner)) ||
        this.isSubmitted({ type, name, address })) &&
      keys.every((key) => this.mayName(key, undefined))
    );
  }

  mayRead(policyNamespace: string): boolean {
    return this.seesAll || policyNamespace === this.simulation.namespace;
  }

  resource(type: ResourceType, name: string): string {
    return this.mayNameResource(type, name) ? `${type} ${quoted(name)}` : `a ${type} of another namespace`;
  }

  /** The innermost named element, such as `route "x"`. */
  element(spot: Spot): string | undefined {
    const element = elementsOf(spot.address).at(-1);
    if (!element) return undefined;
    const noun = element.list.replace(/s$/, "").replaceAll("_", " ");
    return this.maySee(spot) ? `${noun} ${quoted(element.name)}` : `another namespace's ${noun}`;
  }

  /** The resource and the pointer into it. */
  spot(spot: Spot): string {
    const resource = this.resource(spot.type, spot.name);
    return spot.address.length > 0 && this.maySee(spot)
      ? `${resource} at ${clip(toPointer(pathOf(spot.address)), 300)}`
      : resource;
  }

  /** The field, or the named item, that an address ends on. */
  setting(spot: Spot): string {
    const last = spot.address.at(-1);
    if (!this.maySee(spot)) return "a setting";
    if (typeof last !== "string" && last?.name !== undefined) return this.element(spot) ?? "an item";
    return clip(spot.address.findLast((part) => typeof part === "string") ?? "the whole resource");
  }

  /** `value` is or was at the spot in `root`. Objects and lists are never spelt out. */
  value(value: Json | undefined, spot: Spot, root: JsonObject | undefined): string {
    if (value === undefined) return "unset";
    const { schema } = this.simulation;
    const { fields } = follow(root, schema.resource(spot.type), pathOf(spot.address), schema);
    const secret =
      spot.type === "Secret" || fields.some((field) => isSensitive(field, schema) || isPrivateField(field.name));
    if (secret || !this.maySee(spot)) return "a value that is not shown";
    return typeof value === "object"
      ? stringAt(value, "name") === undefined
        ? sortOf(value)
        : "present"
      : shown(value);
  }
}

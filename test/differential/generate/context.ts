import type { JsonObject } from "../../../src/lib/json.js";
import type { ResourceType } from "../../../src/xds/resource.js";
import type { Schema } from "../../../src/xds/schema.js";
import type { Material } from "./material.js";
import type { Random } from "./random.js";

/** What the patches for one world are made from. */
export interface Inputs {
  readonly schema: Schema;
  readonly base: Record<ResourceType, JsonObject[]>;
  /** As the real Envoy dumps it, with the extensions of its build. */
  readonly bootstrap: JsonObject;
  readonly material: Material;
}

export interface Context extends Inputs {
  readonly random: Random;
  /** How likely each value is to be a doubtful one. */
  readonly errorRate: number;
}

export const errs = ({ random, errorRate }: Context) => random.chance(errorRate);

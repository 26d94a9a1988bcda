import type { Controller } from "../kube/controller.js";
import type { ObjectStore } from "../kube/store.js";
import { Schema } from "../xds/schema.js";

/** What is known of a cluster besides its config. */
export interface Environment {
  readonly objects: ObjectStore;
  readonly controller: Controller;
  readonly schema: Schema;
}

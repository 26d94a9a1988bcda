import type { Controller } from "../kube/controller.js";
import type { GatewayId } from "../kube/gateway-id.js";
import type { KubeObject } from "../kube/object.js";
import { proxyImageOf } from "../kube/proxy-settings.js";
import type { ObjectStore } from "../kube/store.js";
import type { JsonObject } from "../lib/json.js";
import type { Build } from "../release/build.js";
import { buildOf } from "../release/choose-build.js";
import type { Release } from "../release/release.js";
import type { Schema } from "../xds/schema.js";

/** What is known of a cluster besides its config. */
export interface Environment {
  readonly objects: ObjectStore;
  readonly controller: Controller;
  readonly release: Release;
  /** That of `release`. */
  readonly schema: Schema;
  /** Used where no stored PatchTemplate has the name. */
  readonly shippedTemplates?: () => readonly KubeObject[];
}

/** The Envoy that a gateway runs. `bootstrap` is a proxy's, which knows better than the name of an image. */
export const gatewayBuild = (
  gateway: GatewayId,
  { release, objects, controller }: Omit<Environment, "schema">,
  bootstrap?: JsonObject,
): Build => buildOf(release, { bootstrap, image: proxyImageOf(gateway, objects, controller) });

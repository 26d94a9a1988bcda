import type { JsonObject } from "../lib/json.js";
import { dumpSections } from "./dump.js";
import { resourceName, resourceTypes, resourceTypeUrl, typeUrl, type ResourceType } from "./resource.js";
import type { Snapshot } from "./snapshot.js";

/** What Envoy is served, laid out as its `/config_dump` would list it. `readDump` reads it back. */
export function renderDump(config: Snapshot, unlisted: readonly ResourceType[] = []): JsonObject {
  const configs = resourceTypes
    .filter((type) => !unlisted.includes(type) || config.names(type).length > 0)
    .map((type) => {
      const { section, lists, member } = dumpSections[type];
      const entries = config.all(type).map((resource): JsonObject => {
        const name = resourceName(type, resource);
        const held = { [member]: { "@type": resourceTypeUrl(type), ...resource } };
        return type === "Listener" ? { name, active_state: held } : type === "Secret" ? { name, ...held } : held;
      });
      return { "@type": typeUrl(`envoy.admin.v3.${section}`), [lists[0]]: entries };
    });
  return { configs };
}

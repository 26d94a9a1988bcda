import { hash } from "node:crypto";
import { fromBinary, toJson, type DescMessage } from "@bufbuild/protobuf";
import { pauser } from "../../../lib/deadline.js";
import type { JsonObject } from "../../../lib/json.js";
import { share } from "../../../lib/share.js";
import { normaliseTrusted } from "../../../xds/normalise.js";
import { resourceName, resourceTypes, type ResourceType } from "../../../xds/resource.js";
import { fieldOf, type Schema } from "../../../xds/schema.js";
import { Snapshot, type Resources } from "../../../xds/snapshot.js";
import type { Published } from "./client.js";
import { splitField } from "./wire.js";

/** A decoded snapshot. */
export interface Decoded {
  readonly config: Snapshot;
  /** Each resource, virtual host and route by the hash of its bytes, so that the next reading decodes only what is new. */
  readonly pieces: ReadonlyMap<string, JsonObject>;
}

/** One route table can hold every route, so it is cut at these lists. */
const cutAt: Partial<Record<ResourceType, readonly string[]>> = { RouteConfiguration: ["virtual_hosts", "routes"] };

/** Shares all that it can with `previous`: the Snapshot itself if nothing has changed. */
export async function decode(published: Published["resources"], schema: Schema, previous?: Decoded): Promise<Decoded> {
  const pieces = new Map<string, JsonObject>();
  const lastDecoded = new Map<DescMessage, JsonObject>();
  const pause = pauser();

  const piece = (bytes: Uint8Array, message: DescMessage): JsonObject => {
    const id = message.name + hash("sha256", bytes, "binary");
    let node = previous?.pieces.get(id);
    if (!node) {
      const json = toJson(message, fromBinary(message, bytes), { useProtoFieldName: true, registry: schema.registry });
      // Neighbours differ in little but their names. Holding the rest once is most of the memory saved.
      node = share(normaliseTrusted(json as JsonObject, message, schema), lastDecoded.get(message));
      lastDecoded.set(message, node);
    }
    pieces.set(id, node);
    return node;
  };

  const readAll = async (encoded: readonly Uint8Array[], message: DescMessage, cuts: readonly string[]) => {
    const nodes: JsonObject[] = [];
    for (const bytes of encoded) {
      // Nearly every piece is known, and an await for each would add much to the cost of finding it.
      const paused = pause();
      if (paused) await paused;
      nodes.push(cuts.length > 0 ? await read(bytes, message, cuts) : piece(bytes, message));
    }
    return nodes;
  };

  const read = async (bytes: Uint8Array, message: DescMessage, [cut, ...deeper]: readonly string[]) => {
    const field = cut === undefined ? undefined : fieldOf(message, cut);
    if (!field?.message) return piece(bytes, message);
    const { values, rest } = splitField(bytes, field.number);
    const shell = piece(Buffer.concat(rest), message);
    return values.length > 0 ? { ...shell, [field.name]: await readAll(values, field.message, deeper) } : shell;
  };

  const resources: Resources = {};
  for (const type of resourceTypes) {
    const nodes = await readAll(published[type], schema.resource(type), cutAt[type] ?? []);
    // The server lists them in the order of a Go map.
    resources[type] = nodes.sort((a, b) => (resourceName(type, a) < resourceName(type, b) ? -1 : 1));
  }
  const config = Snapshot.of(resources, previous?.config);
  return { config: previous && config.changesSince(previous.config).length === 0 ? previous.config : config, pieces };
}

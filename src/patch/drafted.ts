import { equal } from "../lib/json.js";
import { resourceTypeUrl } from "../xds/resource.js";
import type { Patch } from "./policy.js";

/*
 * Envoy Gateway validates a resource after every operation, but not inside an Any. So edits that are valid only
 * together, such as taking a route's action away and giving it another, are made on a draft: a copy of the virtual hosts
 * in an Any, which then takes their place. If the draft is not valid it is thrown away, and the table stays as it was.
 */

const key = "patchwarden-draft";
const holder = `/typed_per_filter_config/${key}`;
const [hosts, draftHosts] = ["$.virtual_hosts[", `$.typed_per_filter_config['${key}'].virtual_hosts[`];
const typeUrl = resourceTypeUrl("RouteConfiguration");

type Operation = Pick<Patch, "op" | "path" | "from" | "value">;

const opening: readonly Operation[] = [
  { op: "add", path: holder, value: { "@type": typeUrl } },
  { op: "copy", from: "/virtual_hosts", path: `${holder}/virtual_hosts` },
];

const closing: readonly Operation[] = [
  { op: "move", from: `${holder}/virtual_hosts`, path: "/virtual_hosts" },
  { op: "remove", path: holder },
];

/** The operations that make these edits to the route table `name` all at once. Each edit selects in its virtual hosts. */
export function onDraft(name: string, edits: readonly Patch[]): Patch[] {
  const frame = (operation: Operation): Patch => ({
    index: 0,
    type: "RouteConfiguration",
    typeUrl,
    name,
    ...operation,
  });
  const moved = edits.map((edit) => ({ ...edit, jsonPath: draftHosts + (edit.jsonPath ?? "").slice(hosts.length) }));
  return [...opening.map(frame), ...moved, ...closing.map(frame)];
}

/** Where the closing operations start, if a draft opens at `start`. */
function closingOf(patches: readonly Patch[], start: number): number | undefined {
  const isOnTable = (patch: Patch | undefined): patch is Patch =>
    patch?.type === "RouteConfiguration" && patch.name === patches[start]?.name;
  const has = (operations: readonly Operation[], at: number): boolean =>
    operations.every(({ op, path, from, value }, offset) => {
      const patch = patches[at + offset];
      if (!isOnTable(patch) || patch.jsonPath !== undefined) return false;
      return patch.op === op && patch.path === path && patch.from === from && equal(patch.value, value);
    });
  const isEdit = (patch: Patch | undefined): boolean =>
    isOnTable(patch) && patch.from === undefined && !!patch.jsonPath?.startsWith(draftHosts);
  if (!has(opening, start)) return undefined;
  let end = start + opening.length;
  while (isEdit(patches[end])) end++;
  return has(closing, end) ? end : undefined;
}

/**
 * The operations with each draft read for what it comes to: edits of the table itself, between operations that change
 * nothing. Every check then sees the routes that are edited, and not a table that is replaced whole.
 */
export function withDraftsRead(patches: readonly Patch[]): Patch[] {
  const read = [...patches];
  for (let start = 0; start < patches.length; start++) {
    const end = closingOf(patches, start);
    if (end === undefined) continue;
    patches.slice(start, end + closing.length).forEach((patch, offset) => {
      const { index, type, name, jsonPath } = patch;
      const draft = offset === 0 ? "open" : start + offset === end ? "commit" : "frame";
      read[start + offset] =
        jsonPath === undefined
          ? { index, type, typeUrl, name, op: "test", path: "/name", value: name, draft }
          : { ...patch, jsonPath: hosts + jsonPath.slice(draftHosts.length), draft: "edit" };
    });
  }
  return read;
}

import { equal, listAt, stringAt, toPointer } from "../lib/json.js";
import { quoted } from "../lib/text.js";
import { maxExpressionLength } from "../patch/jsonpath/index.js";
import type { Applied, Outcome } from "../patch/operation.js";
import type { Patch } from "../patch/policy.js";
import { pathOf } from "../xds/address.js";
import { follow, member, named, pathTokens, type Hop } from "./pointer.js";
import { attempt, startsOf, type Bench, type Rewrite } from "./trial.js";

/** A JSONPath of members and single indexes says no more than a pointer does. */
const isPlain = (jsonPath: string): boolean => !/\.\.|[*?,:]/.test(jsonPath);

/** The name of the item that a hop reaches, if no other item of its list has it. */
function uniqueName({ parent, index, node }: Hop): string | undefined {
  const name = index === undefined ? undefined : stringAt(node, "name");
  return name && listAt(parent).filter((item) => stringAt(item, "name") === name).length === 1 ? name : undefined;
}

function segmentOf(hop: Hop): string {
  const name = uniqueName(hop);
  return name ? named(name) : hop.index === undefined ? member(hop.token) : `[${Number(hop.token)}]`;
}

/** An insert at 0, or counted from the end, means "first" or "last" wherever its neighbours go. */
const insertsAtAnEnd = ({ op }: Patch, last: Hop | undefined): boolean => op === "add" && Number(last?.token) <= 0;

const placesOf = ({ touches }: Applied): string[] => touches.map(({ address }) => toPointer(pathOf(address))).sort();

const isSameResult = (written: Applied, pinned: Outcome): boolean =>
  pinned.kind === "applied" && equal(written.after, pinned.after) && equal(placesOf(written), placesOf(pinned));

/** The operation with each position replaced by the name of what is there now, if that gives the very same result. */
export function pin(patch: Patch, bench: Bench): Rewrite | undefined {
  const tokens = pathTokens(patch);
  // `from` cannot be a JSONPath, and pinning `path` alone would let the two drift apart.
  if (!tokens || patch.from !== undefined) return undefined;
  const [start] = startsOf(patch, bench);
  if (!start) return undefined;
  const kept = patch.jsonPath === undefined || isPlain(patch.jsonPath) ? undefined : patch.jsonPath;
  const hops = follow([...start, ...tokens], patch, bench).slice(kept === undefined ? 0 : start.length);
  const candidates = insertsAtAnEnd(patch, hops.at(-1)) ? hops.slice(0, -1) : hops;
  const pinned = candidates.slice(0, candidates.findLastIndex(uniqueName) + 1);
  const jsonPath = (kept ?? "$") + pinned.map(segmentOf).join("");
  if (pinned.length === 0 || jsonPath.length > maxExpressionLength) return undefined;

  const path = toPointer(hops.slice(pinned.length).map(({ token }) => token));
  const result = { ...patch, jsonPath, path: path || undefined };
  const written = attempt(patch, bench);
  if (written.kind !== "applied" || !isSameResult(written, attempt(result, bench))) return undefined;
  const names = pinned.flatMap((hop) => uniqueName(hop) ?? []).map(quoted);
  const isSeen = written.touches.every(({ address }) =>
    bench.redactor.maySee({ type: written.type, name: patch.name, address }),
  );
  const target = isSeen ? names.join(" > ") : "an element of another namespace";
  return { patch: result, reason: `pinned to ${target} by name, so that it holds when positions shift` };
}

import { isObject } from "../../../src/lib/json.js";
import type { Random } from "./random.js";

const camelCase = (text: string) => text.replace(/_([a-z0-9])/g, (_, letter) => letter.toUpperCase());

/** Rewrites one node somewhere inside a value. */
function somewhere(value, rewrite: (node) => unknown, random: Random) {
  const keys = typeof value === "object" && value !== null ? Object.keys(value).sort() : [];
  if (keys.length === 0 || random.chance(0.25)) return rewrite(value);
  const key = random.pick(keys);
  return Object.assign(structuredClone(value), { [key]: somewhere(value[key], rewrite, random) });
}

const renamed = (rename: (key: string) => string) => (node) =>
  isObject(node) ? Object.fromEntries(Object.entries(node).map(([key, member]) => [rename(key), member])) : node;

const valueMistakes = [
  renamed(camelCase),
  renamed((key) => key.replace(/s$/, "")),
  (node) => (typeof node === "object" ? [node] : String(node)),
  (node) => (typeof node === "string" ? node.toLowerCase().replace(/^(\d+)s$/, "$1m") : node),
  (node) => (typeof node === "string" ? node.replace("type.googleapis.com/", "") : node),
  (node) => (Array.isArray(node) ? node[0] : { value: node }),
  (node) => (typeof node === "number" ? -node / 2 : 1),
  () => null,
  () => ({}),
];

const pathMistakes = [
  camelCase,
  (path: string) => path.slice(1),
  (path: string) => `${path}/`,
  (path: string) => path.replace(/\d+/, "7"),
  (path: string) => path.replace(/\/0\b/, "/-1"),
  (path: string) => path.replace("default_filter_chain", "filter_chains/0"),
];

/** One mistake of the kind that people make in YAML. Some of them are harmless. */
export function spoil({ operation, ...entry }, random: Random) {
  const mistake = random.weighted<() => object>([
    [
      6,
      () =>
        "value" in operation ? { value: somewhere(operation.value, random.pick(valueMistakes), random) } : { value: 1 },
    ],
    [3, () => (operation.path ? { path: random.pick(pathMistakes)(operation.path) } : {})],
    [1, () => (operation.jsonPath ? { jsonPath: random.pick(pathMistakes)(operation.jsonPath) } : {})],
    [1, () => ({ op: random.pick(["add", "replace", "remove"]) })],
  ]);
  return {
    ...entry,
    name: random.chance(0.05) ? `${entry.name}x` : entry.name,
    operation: { ...operation, ...mistake() },
  };
}

import { rootShapeOf, type Crds, type Shape } from "../../../src/release/crds.js";
import type { Random } from "../generate/random.js";

const texts = [
  ...["", "a", "web", "Web", "a b", "a_b", "é", "x".repeat(64), "x".repeat(254), "*", "*.example.com", "example.com."],
  ...["/", "/a", "//", "/a/../b", "/%2f", "/a#b", "0s", "1s", "500ms", "2h", "1h30m", "1d", "10", "32Ki", "0", "aGk="],
  ...["10.0.0.1", "010.0.0.1", "10.0.0.256", "10.0.0.0/8", "10.0.0.0/33", "::1", "::ffff:1.2.3.4", "fe80::1%eth0"],
  ...["http://a.example", "https://a.example/b", "Service", "Gateway", "HTTPRoute", "Secret", "ConfigMap", "Backend"],
  ...["gateway.networking.k8s.io", "gateway.envoyproxy.io", "HTTP", "HTTPS", "TLS", "TCP", "line\n", "%ROUTE_NAME%"],
];

function valueFor(shape: Shape, { shapes }: Crds, random: Random, depth = 0) {
  const inner = (index: number) => valueFor(shapes[index], { shapes } as Crds, random, depth + 1);
  const choices = shape.enum ?? shapes[shape.allOf?.[0] ?? -1]?.enum;
  if (choices && random.chance(0.9)) return random.pick(choices);
  switch (shape.type) {
    case "boolean":
      return random.chance(0.5);
    case "integer":
    case "number":
      return random.pick([shape.min ?? 0, shape.max ?? 100, 1, 80]) + random.pick([0, 0, 0, 0, 1, -1]);
    case "array":
      return Array.from({ length: random.pick([0, 1, 1, 1, 2]) }, () => inner(shape.each));
    case "object": {
      if (!shape.fields) return shape.each === undefined ? {} : { [random.pick(texts)]: inner(shape.each) };
      const wanted = (name: string) => shape.required?.includes(name) || (depth < 2 && random.chance(0.2));
      return Object.fromEntries(Object.entries(shape.fields).flatMap(([name, at]) => (wanted(name) ? [[name, inner(at)]] : [])));
    }
    default: {
      const fitting = texts.filter((text) => text.length < 30 && new RegExp(shape.pattern ?? ".").test(text));
      return random.pick(fitting.length > 0 && random.chance(0.7) ? fitting : texts);
    }
  }
}

function* sitesIn(holder, key, shape: Shape | undefined, crds: Crds) {
  if (!shape) return;
  yield { holder, key, shape };
  const value = holder[key];
  for (const inner of typeof value === "object" && value ? Object.keys(value) : [])
    yield* sitesIn(value, inner, crds.shapes[shape.fields?.[inner] ?? shape.each], crds);
}

/** The object with one edit, led by its CRD, such as a person might make. */
export function mutate(original, crds: Crds, random: Random) {
  const object = structuredClone(original);
  if (random.chance(0.04)) {
    const [text, other] = [random.pick(texts.filter(Boolean)), random.pick(texts)];
    const edits = [{ name: text }, { labels: { a: other } }, { labels: { [other]: "a" } }, { annotations: { [other]: "a" } }, { label: {} }];
    return { ...object, metadata: { ...object.metadata, ...random.pick(edits) } };
  }
  const spec = crds.shapes[crds.shapes[rootShapeOf(object, crds)].fields.spec];
  const { holder, key, shape } = random.pick([...sitesIn(object, "spec", spec, crds)]);
  const value = holder[key];
  if (random.chance(0.2)) {
    if (Array.isArray(holder)) holder.splice(Number(key), 1);
    else delete holder[key];
    if (!Array.isArray(holder) && random.chance(0.2)) holder[`${key}s`] = value;
  } else if (Array.isArray(value) && value.length > 0 && random.chance(0.5)) {
    value.push(...Array(random.pick([1, 1, 1, 16, 64])).fill(random.pick(value)));
  } else if (shape.fields && value && typeof value === "object") {
    const [name, index] = random.pick(Object.entries(shape.fields));
    value[name] = valueFor(crds.shapes[index], crds, random);
  } else {
    holder[key] = random.chance(0.06) ? random.pick([null, 1.5, true, [], {}]) : valueFor(shape, crds, random);
  }
  return object;
}

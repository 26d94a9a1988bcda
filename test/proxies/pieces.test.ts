import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseInPieces } from "../../src/adapters/proxies/pieces.js";

function inChunks(text: string, size: number) {
  const bytes = Buffer.from(text);
  const starts = Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) => index * size);
  return Readable.from(starts.map((start) => bytes.subarray(start, start + size)));
}

const [sizes, depths] = [fc.integer({ min: 1, max: 40 }), fc.subarray([0, 1, 2, 3, 4])];
const awkward = fc.constantFrom('"', "\\", "{", "}", "[", "]", ",", ":", "1", "é", "😀", "__proto__", " ");

test("any JSON, cut anywhere, is read as JSON.parse reads it", async () => {
  const property = fc.asyncProperty(fc.json({ stringUnit: awkward }), sizes, depths, async (text, size, depth) => {
    expect(JSON.stringify(await parseInPieces(inChunks(text, size), depth))).toBe(JSON.stringify(JSON.parse(text)));
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a text is refused exactly when JSON.parse refuses it", async () => {
  const outcome = (parsed: Promise<unknown>) => parsed.then(JSON.stringify, (error) => error.name);
  const property = fc.asyncProperty(fc.string({ unit: awkward }), sizes, depths, async (text, size, depth) => {
    expect(await outcome(parseInPieces(inChunks(text, size), depth))).toBe(
      await outcome(Promise.resolve(text).then(JSON.parse)),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("neighbours hold what they have in common once", async () => {
  const [a, b] = await parseInPieces(
    inChunks('[{"name":"a","tls":{"on":true}},{"name":"b","tls":{"on":true}}]', 9),
    [1],
  );
  expect([a.name, b.name, a.tls === b.tls]).toEqual(["a", "b", true]);
});

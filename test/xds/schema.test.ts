import { readFileSync } from "node:fs";
import { fromBinary } from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { expect, test } from "vitest";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { interpretedRules, rulesOf } from "../../src/xds/constraints.js";

const schema = loadRelease().schema;

test("decoding on demand finds every message of the descriptor set, once", () => {
  const bytes = readFileSync(new URL(`../../src/release/data/envoy-gateway-${schema.version}.binpb`, import.meta.url));
  const namesIn = (messages, scope: string) =>
    messages
      .filter((message) => !message.options?.mapEntry)
      .flatMap(({ name, nestedType }) => [`${scope}.${name}`, ...namesIn(nestedType, `${scope}.${name}`)]);
  const names = fromBinary(FileDescriptorSetSchema, bytes).file.flatMap((file) =>
    namesIn(file.messageType, file.package),
  );
  expect(names.length).toBeGreaterThan(1500);
  expect(names.filter((name) => !name.startsWith(".") && schema.find(name)?.typeName !== name)).toEqual([]);
  const address = schema.resource("Listener").fields.find(({ name }) => name === "address");
  expect(address.message).toBe(schema.message("envoy.config.core.v3.Address"));
});

test("every kind of validation rule in the descriptors is interpreted", () => {
  const kindsIn = (rules) =>
    Object.values(rules ?? {}).flatMap((group) =>
      Object.entries(group).flatMap(([name, bound]) =>
        ["items", "keys", "values"].includes(name) ? kindsIn(bound) : name,
      ),
    );
  const fields = schema.messageNames().flatMap((name) => schema.message(name).fields);
  const used = new Set(fields.flatMap((field) => kindsIn(rulesOf(field, schema))));
  expect(used.size).toBeGreaterThan(15);
  expect([...used].filter((kind) => !interpretedRules.has(kind))).toEqual([]);
});

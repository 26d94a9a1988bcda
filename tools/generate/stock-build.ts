// Writes src/envoy/data/stock-build.json from the real Envoy: npx tsx tools/generate/stock-build.ts
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { fromBinary } from "@bufbuild/protobuf";
import { FileDescriptorProtoSchema } from "@bufbuild/protobuf/wkt";
import { format } from "prettier";
import { loadSchema } from "../../src/adapters/files/schema.js";
import { tool } from "../../test/e2e/stack/tools.js";

async function reportedNode() {
  const folder = mkdtempSync(join(tmpdir(), "patchwarden-build-"));
  const socketPath = join(folder, "admin");
  const bootstrap = JSON.stringify({ admin: { address: { pipe: { path: socketPath } } } });
  const envoy = spawn(tool("envoy"), ["--disable-hot-restart", "--config-yaml", bootstrap]);
  try {
    for await (const line of createInterface({ input: envoy.stderr })) if (line.includes("dispatch loop")) break;
    const [response] = await once(get({ socketPath, path: "/config_dump" }), "response");
    return (await json(response)).configs[0].bootstrap.node;
  } finally {
    envoy.kill();
    rmSync(folder, { recursive: true });
  }
}

const binary = readFileSync(tool("envoy"));
const files = [...loadSchema().registry.files].map(({ proto }) => proto);

/** A linked file's descriptor is in the binary, and starts with the file's name and then its package. */
const offsetOf = ({ name }) => binary.indexOf(Buffer.from([0x0a, name.length, ...Buffer.from(name), 0x12]));

/** The full names of the fields and enum values in a file or message. */
const membersOf = (parent, scope) => [
  ...(parent.field ?? []).map(({ name }) => `${scope}.${name}`),
  ...parent.enumType.flatMap(({ name, value }) => value.map((member) => `${scope}.${name}.${member.name}`)),
  ...(parent.nestedType ?? parent.messageType).flatMap((inner) => membersOf(inner, `${scope}.${inner.name}`)),
];

/** What the schema's file has and the binary's copy lacks. A proto3 descriptor ends with its syntax. */
function absentMembers(file) {
  const start = offsetOf(file);
  if (start < 0 || !file.name.startsWith("envoy/")) return [];
  const syntax = "\x62\x06proto3";
  const end = binary.indexOf(syntax, start) + syntax.length;
  const linked = new Set(membersOf(fromBinary(FileDescriptorProtoSchema, binary.subarray(start, end)), file.package));
  return membersOf(file, file.package).filter((name) => !linked.has(name));
}

const node = await reportedNode();
const extensions = {};
for (const { category, name, type_urls = [] } of node.extensions.toSorted((a, b) =>
  `${a.category} ${a.name}` < `${b.category} ${b.name}` ? -1 : 1,
)) {
  (extensions[category] ??= {})[name] = type_urls.toSorted();
}
const { major_number, minor_number, patch = 0 } = node.user_agent_build_version.version;
const build = {
  envoy: `${major_number}.${minor_number}.${patch}`,
  extensions,
  unlinkedFiles: files.flatMap((file) => (offsetOf(file) < 0 ? [file.name] : [])).sort(),
  absentMembers: files.flatMap(absentMembers).sort(),
};
const target = new URL("../../src/envoy/data/stock-build.json", import.meta.url);
writeFileSync(target, await format(JSON.stringify(build), { parser: "json", printWidth: 120 }));

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { get } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { embeddedDescriptors } from "./embedded-descriptors.js";

async function reportedNode(binary: string) {
  const folder = mkdtempSync(join(tmpdir(), "patchwarden-build-"));
  const socketPath = join(folder, "admin");
  const bootstrap = JSON.stringify({ admin: { address: { pipe: { path: socketPath } } } });
  const envoy = spawn(binary, ["--disable-hot-restart", "--config-yaml", bootstrap]);
  try {
    for await (const line of createInterface({ input: envoy.stderr })) if (line.includes("dispatch loop")) break;
    const [response] = await once(get({ socketPath, path: "/config_dump" }), "response");
    return (await json(response)).configs[0].bootstrap.node;
  } finally {
    envoy.kill();
    rmSync(folder, { recursive: true });
  }
}

/** The full names of the fields and enum values in a file or message. */
const membersOf = (parent, scope) => [
  ...(parent.field ?? []).map(({ name }) => `${scope}.${name}`),
  ...parent.enumType.flatMap(({ name, value }) => value.map((member) => `${scope}.${name}.${member.name}`)),
  ...(parent.nestedType ?? parent.messageType).flatMap((inner) => membersOf(inner, `${scope}.${inner.name}`)),
];

const sorted = (names: string[]) => [...new Set(names)].sort();
const lines = (items: string[]) => `\n${items.join(",\n")}\n`;

/** The text of `envoy-VERSION.json`: the binary's extensions, and what it lacks of the protobuf `files` of any release. */
export async function buildData(binary: string, files): Promise<string> {
  const node = await reportedNode(binary);
  const linked = embeddedDescriptors(readFileSync(binary));
  const unlinkedFiles = files.filter(({ name }) => !linked.has(name)).map(({ name }) => name);
  const absentMembers = files
    .filter(({ name }) => linked.has(name) && name.startsWith("envoy/"))
    .flatMap((file) => {
      const present = new Set(membersOf(linked.get(file.name), file.package));
      return membersOf(file, file.package).filter((name) => !present.has(name));
    });
  const extensions = node.extensions.map(({ category, name, type_urls = [] }) =>
    JSON.stringify({ category, name, types: type_urls.toSorted() }),
  );
  const { major_number, minor_number, patch = 0 } = node.user_agent_build_version.version;
  const list = (names: string[]) => `[${lines(sorted(names).map((name) => JSON.stringify(name)))}]`;
  return (
    `{"version":1,"envoy":"${major_number}.${minor_number}.${patch}",\n"extensions":[${lines(sorted(extensions))}],\n` +
    `"unlinkedFiles":${list(unlinkedFiles)},\n"absentMembers":${list(absentMembers)}}\n`
  );
}

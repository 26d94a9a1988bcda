// Writes src/checks/envoy/data/stock-build.json from the real Envoy: npx tsx test/tools/stock-build.ts
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { format } from "prettier";
import { loadSchema } from "../../src/files/schema.js";
import { tool } from "../e2e/stack/tools.js";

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

/** A linked file's descriptor is in the binary, and starts with the file's name and then its package. */
function unlinkedFiles() {
  const binary = readFileSync(tool("envoy"));
  const names = [...loadSchema().registry.files].map(({ proto }) => proto.name);
  const start = (name) => Buffer.concat([Buffer.from([0x0a, name.length]), Buffer.from(name), Buffer.from([0x12])]);
  return names.filter((name) => !binary.includes(start(name))).sort();
}

const node = await reportedNode();
const extensions = {};
for (const { category, name, type_urls = [] } of node.extensions.toSorted((a, b) =>
  `${a.category} ${a.name}` < `${b.category} ${b.name}` ? -1 : 1,
)) {
  (extensions[category] ??= {})[name] = type_urls.toSorted();
}
const { major_number, minor_number, patch = 0 } = node.user_agent_build_version.version;
const build = { envoy: `${major_number}.${minor_number}.${patch}`, extensions, unlinkedFiles: unlinkedFiles() };
const target = new URL("../../src/checks/envoy/data/stock-build.json", import.meta.url);
writeFileSync(target, await format(JSON.stringify(build), { parser: "json", printWidth: 120 }));

// Adds a release of Envoy Gateway, or generates its data again: see docs/contributing.md.
import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fromBinary } from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { Command } from "commander";
import { compareVersions, minorOf } from "../../../src/release/version.js";
import { indexFile, projectRoot, readIndex, tool } from "../../../test/e2e/stack/tools.js";
import { buildData } from "./build.js";
import { crdData } from "./crds.js";
import { descriptorSetOf } from "./descriptors.js";

const command = new Command("release:add")
  .argument("<gateway>", "the version of Envoy Gateway, such as v1.11.0")
  .argument("<envoy>", "the version of the Envoy that it deploys, such as 1.41.0")
  .option("--envoy-gateway <binary>", "that release's binary, where it cannot be built")
  .parse();
const [gateway, envoy] = command.args;
if (!/^v\d+\.\d+\.\d+$/.test(gateway) || !/^\d+\.\d+\.\d+$/.test(envoy))
  command.error("error: write the versions in full, like v1.11.0 and 1.41.0");

const data = (name: string) => join(projectRoot, "src/release/data", name);
const filesOf = (release) => [
  `envoy-gateway-${release.gateway}.binpb`,
  `crds-${release.gateway}.json`,
  `envoy-${release.envoy}.json`,
];
const onRelease = (release: string, more = {}) =>
  ({ cwd: projectRoot, stdio: "inherit", env: { ...process.env, PATCHWARDEN_RELEASE: release, ...more } }) as const;

/** The text of every file that changes. A new schema alters each Envoy's file, which lists what it lacks of any schema. */
async function generate(releases): Promise<Map<string, string | Uint8Array>> {
  const binary = { PATCHWARDEN_ENVOY_GATEWAY: command.opts().envoyGateway };
  for (const release of releases)
    execFileSync(".ci/install-tools", release.gateway === gateway ? [] : ["envoy"], onRelease(release.gateway, binary));
  const [schemaFile, crdFile] = filesOf({ gateway });
  const files = new Map<string, string | Uint8Array>([
    [schemaFile, descriptorSetOf(tool("envoy-gateway", gateway))],
    [crdFile, crdData(tool("crds", gateway), gateway)],
  ]);
  const protoFiles = releases.flatMap((release) => {
    const [name] = filesOf(release);
    return fromBinary(FileDescriptorSetSchema, (files.get(name) as Uint8Array) ?? readFileSync(data(name))).file;
  });
  for (const release of releases)
    files.set(filesOf(release)[2], await buildData(tool("envoy", release.gateway), protoFiles));
  return files;
}

const [previousText, index] = [readFileSync(indexFile), readIndex()];
const replaced = index.releases.filter((known) => minorOf(known.gateway) === minorOf(gateway));
const releases = [...index.releases.filter((known) => !replaced.includes(known)), { gateway, envoy }].sort((a, b) =>
  compareVersions(a.gateway, b.gateway),
);
const assumed = minorOf(index.assumed) === minorOf(gateway) ? gateway : index.assumed;

// The installer reads the index, so that is written first, and put back if anything fails.
writeFileSync(indexFile, `${JSON.stringify({ ...index, assumed, releases }, null, 2)}\n`);
const files = await generate(releases).catch((error: Error) => {
  writeFileSync(indexFile, previousText);
  return command.error(`error: nothing was changed: ${error.message}`);
});
for (const name of replaced.flatMap(filesOf)) rmSync(data(name));
for (const [name, content] of files) writeFileSync(data(name), content);
console.log(`Wrote ${[...files.keys()].join(", ")}.`);

const lister = ["npx", "tsx", "tools/generate/release/rule-differences.ts", envoy];
process.exitCode = spawnSync("test/e2e/isolated", lister, onRelease(gateway)).status ?? 1;

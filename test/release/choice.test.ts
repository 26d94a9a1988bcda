import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadRelease } from "../../src/adapters/files/releases.js";
import { releaseChooser } from "../../src/app/release.js";
import { file, folder, patchwarden } from "../support/cli.js";
import { corpus } from "../support/corpus.js";
import { dumpFrom, listenerName, newField, stored } from "./inputs.js";

async function checked(...args: string[]) {
  const { release, results } = JSON.parse((await patchwarden("check", "-o", "json", ...args)).stdout);
  return { ...release, allowed: results.map(({ allowed }) => allowed) };
}

describe("the release of a command", () => {
  test.each([
    ["1.38", "v1.8", false],
    ["1.39", "v1.9", false],
    ["1.40", "v1.10", true],
  ])("is the one that deploys a dump's Envoy %s", async (envoy, version, isNew) => {
    const result = await checked("--config-dump", file(dumpFrom(envoy)), file(newField), file(listenerName));
    expect(result).toEqual({ version, source: "proxy", allowed: [isNew, isNew] });
  });

  test("is the flag's where an EnvoyProxy pins another Envoy, whose own rules still hold", async () => {
    const args = ["--config-dump", file(dumpFrom("1.39")), "--release", "v1.10", file(newField), file(listenerName)];
    expect(await checked(...args)).toEqual({ version: "v1.10.0", source: "flag", allowed: [true, false] });
  });

  test("is assumed where nothing shows it, and each output says so", async () => {
    const args = ["--base", file(dumpFrom(undefined)), file(listenerName)];
    const note = expect.stringContaining("Envoy Gateway v1.9.0 was assumed");
    expect(await checked(...args)).toEqual({ version: "v1.9.0", source: "assumed", note, allowed: [false] });
    expect(await patchwarden("check", ...args)).toMatchObject({ stdout: note, stderr: "" });
    expect(await patchwarden("check", "-o", "sarif", ...args)).toMatchObject({ stderr: note });
    expect(await patchwarden("render", ...args.slice(0, 2))).toMatchObject({ status: 0, stderr: note });
  });

  test("is kept by a snapshot", async () => {
    const saved = join(folder(), "saved");
    await patchwarden(
      "snapshot",
      saved,
      "--base",
      file(dumpFrom(undefined)),
      "--resources",
      stored,
      "--release",
      "1.10",
    );
    expect(await checked("--base", join(saved, "base.json"), "--release", "v1.8", file(newField))).toEqual({
      version: "v1.10.0",
      source: "snapshot",
      note: expect.stringContaining("--release v1.8 was not used"),
      allowed: [true],
    });
  });

  test("must be written as a version", async () => {
    const result = await patchwarden("check", "--all", "--resources", stored, "--release", "latest");
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining("write it like v1.10") });
  });
});

describe("the release of a server", () => {
  test("follows the controller, whatever the twin is", async () => {
    const envoyGateway = file("#!/bin/sh\necho ENVOY_GATEWAY_VERSION: v1.8.1\n", "envoy-gateway");
    chmodSync(envoyGateway, 0o755);
    const choose = await releaseChooser({ envoyGateway }, []);
    expect(choose()).toMatchObject({ version: "v1.8.1", source: "twin" });
    expect(choose({ controller: "v1.10.2" }).release.schema).toBe(loadRelease("v1.10").schema);
  });

  test.each([
    ["v1.9.2\th1:sum", "v1.9.2"],
    ["(devel)\t", "v1.8.1"],
  ])("is read from a binary whose module is %j as %s", async (module, version) => {
    const info = `\nmod\tgithub.com/envoyproxy/gateway\t${module}\ndep\tcel.dev/expr\tv0.25.3\th1:sum\n`;
    const envoyGateway = file(`#!/bin/sh\necho ENVOY_GATEWAY_VERSION: v1.8.1\nexit${info}`, "envoy-gateway");
    chmodSync(envoyGateway, 0o755);
    expect((await releaseChooser({ envoyGateway }, []))()).toMatchObject({ version, source: "twin" });
  });

  test("takes a mounted schema only once the controller needs it", async () => {
    const bytes = readFileSync(corpus("../../../src/release/data/envoy-gateway-v1.10.0.binpb"));
    const choose = await releaseChooser({ descriptors: file(bytes, "envoy-gateway-v1.99.0.binpb") }, []);
    const schemas = ["v1.9.1", "v1.99.3"].map((controller) => choose({ controller }).release.schema.version);
    expect(schemas).toEqual(["v1.9.0", "v1.99.0"]);
  });
});

import { describe, expect, test } from "vitest";
import { bundledVersions, loadRelease } from "../../src/adapters/files/releases.js";
import { buildOf } from "../../src/release/choose-build.js";
import { catalogue } from "../../src/review/catalogue.js";
import { isRefused } from "./cases/case.js";
import { casesFor } from "./cases/index.js";
import { codesOf } from "./judge.js";

// An EnvoyProxy may name any Envoy, and only the newest schema has every field that a case uses.
const { schema } = loadRelease(bundledVersions.at(-1));

describe.each(bundledVersions.map((version) => buildOf(loadRelease(version))))("Envoy $version", (build) => {
  const isHome = build.version === loadRelease().envoy;
  test.each(casesFor(build.version))("$title", ({ versions, code, also = [], loads, envoy }) => {
    const codes = codesOf(versions, { schema, build });
    // A case names its code for the assumed release. Another Envoy may lack its field or extension, and say that instead.
    if (isHome || envoy) expect(codes.sort()).toEqual(code ? [code, ...also].sort() : []);
    else if (isRefused({ code, loads })) expect(codes.filter((found) => found !== "PW229")).not.toEqual([]);
    else expect(codes.filter((found) => catalogue[found].severity === "error")).toEqual([]);
  });
});

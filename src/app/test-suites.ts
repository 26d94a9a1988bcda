import { statSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { filesAt, parseManifests, readManifests } from "../adapters/files/manifests.js";
import { InputError, readText } from "../adapters/files/text.js";
import { parseDocuments, type ParsedDocument } from "../adapters/files/yaml.js";
import type { Probe } from "../features/requests/probe.js";
import { schemaFaults } from "../lib/json-schema.js";
import {
  objectAt,
  objectsAt,
  stringAt,
  stringsAt,
  valueAt,
  withoutNulls,
  type JsonObject,
  type Path,
} from "../lib/json.js";
import { fieldPath } from "../lib/text.js";
import { catalogue } from "../review/catalogue.js";
import type { ChangeFlags, SourceFlags } from "./flags.js";
import type { Submission } from "./submissions.js";
import { probeOf } from "./test-requests.js";
import { testFileSchema } from "./test-schema.js";

export interface Case {
  readonly name: string;
  readonly line: number;
  readonly submissions: readonly Submission[];
  readonly flags: ChangeFlags;
  readonly now?: string;
  /** Absent in a case that is about its requests. Its change must then be admitted, but need not be verified. */
  readonly verdict?: "admitted" | "denied";
  /** Codes that must be reported, and codes that must not. */
  readonly codes: readonly string[];
  readonly without: readonly string[];
  readonly message?: string;
  readonly probes: readonly Probe[];
}

/** Cases that share one world. */
export interface Suite {
  readonly file: string;
  readonly sources: Pick<SourceFlags, (typeof sourceKeys)[number]>;
  readonly cases: readonly Case[];
}

const sourceKeys = ["resources", "base", "configDump", "stats"] as const;

const beside = (file: string, path: string): string => (isAbsolute(path) ? path : join(dirname(file), path));

function probesOf(written: JsonObject, placeOf: (path: Path) => string): Probe[] {
  return objectsAt(written, "requests").map((request, index) => {
    try {
      return probeOf(withoutNulls(request) as JsonObject, withoutNulls(written) as JsonObject);
    } catch (cause) {
      if (!(cause instanceof InputError)) throw cause;
      throw new InputError(`${placeOf(["requests", index])}: requests[${index}]: ${cause.message}`, { cause });
    }
  });
}

function caseOf(written: JsonObject, file: string, lineOf: (path: Path) => number): Case {
  const line = lineOf([]);
  const probes = probesOf(written, (path) => `${file}:${lineOf(path)}`);
  const verdict = stringAt(written, "expect") as Case["verdict"];
  if (!verdict && probes.length === 0)
    throw new InputError(`${file}:${line}: the case expects nothing. Fix: give expect or requests`);
  const read = (key: string): ReturnType<typeof readManifests> =>
    readManifests(stringsAt(written, key).map((path) => beside(file, path)));
  const inline = objectAt(written, "object");
  const applied = [
    ...(inline ? parseManifests(JSON.stringify(inline), `${file}:${line}: object`) : []),
    ...read("apply"),
  ];
  const submissions = [
    ...applied.map((manifest) => ({ ...manifest, deleted: false })),
    ...read("delete").map((manifest) => ({ ...manifest, deleted: true })),
  ];
  if (submissions.length === 0 && verdict)
    throw new InputError(`${file}:${line}: the case has no object. Fix: give object, apply or delete`);
  const [codes, without, groups] = [
    stringsAt(written, "codes"),
    stringsAt(written, "without"),
    stringsAt(written, "asGroups"),
  ];
  const stray = [...codes, ...without].find((code) => !Object.hasOwn(catalogue, code));
  if (stray) throw new InputError(`${file}:${line}: there is no finding code ${stray}`);
  return {
    name: stringAt(written, "name") ?? "",
    line,
    submissions,
    now: stringAt(written, "now"),
    flags: { as: stringAt(written, "as"), asGroup: groups.length > 0 ? [...groups] : undefined },
    verdict,
    probes,
    codes,
    without,
    message: stringAt(written, "message"),
  };
}

function suiteOf({ value, lineOf }: ParsedDocument, file: string): Suite {
  if (valueAt(value, "version") !== 1)
    throw new InputError(`${file}:${lineOf(["version"])}: this release reads only test files with "version: 1"`);
  const [fault] = schemaFaults(value, testFileSchema);
  if (fault) {
    throw new InputError(
      `${file}:${lineOf(fault.path)}: ${fieldPath(fault.path)}: ${fault.cause}${fault.fix ? `. Fix: ${fault.fix}` : ""}`,
    );
  }
  const sources = sourceKeys.map((key) => [
    key,
    stringsAt(value, key).map((entry) => {
      const split = key === "resources" ? 0 : entry.indexOf("=") + 1;
      return entry.slice(0, split) + beside(file, entry.slice(split));
    }),
  ]);
  return {
    file,
    sources: Object.fromEntries(sources) as Suite["sources"],
    cases: objectsAt(value, "cases").map((written, index) =>
      caseOf(written, file, (path) => lineOf(["cases", index, ...path])),
    ),
  };
}

/** One file, or the `*.test.yaml` files in and under a folder. Having no case is an error, so that CI never passes on nothing. */
export function readSuites(path: string): Suite[] {
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
  const suites = filesAt(path)
    .filter((file) => !isFolder || /\.test\.(ya?ml|json)$/i.test(file))
    .flatMap((file) => parseDocuments(readText(file), file).map((document) => suiteOf(document, file)));
  if (suites.every(({ cases }) => cases.length === 0))
    throw new InputError(`${path}: there is no case in it. Fix: put cases in files named *.test.yaml`);
  return suites;
}

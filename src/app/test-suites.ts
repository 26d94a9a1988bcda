import { statSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { filesAt, parseManifests, readManifests } from "../adapters/files/manifests.js";
import { InputError, readText } from "../adapters/files/text.js";
import { parseDocuments, type ParsedDocument } from "../adapters/files/yaml.js";
import { schemaFaults, type JsonSchema } from "../lib/json-schema.js";
import { objectAt, objectsAt, stringAt, stringsAt, valueAt, type JsonObject } from "../lib/json.js";
import { fieldPath } from "../lib/text.js";
import { catalogue } from "../review/catalogue.js";
import type { ChangeFlags, SourceFlags } from "./flags.js";
import type { Submission } from "./submissions.js";

export interface Case {
  readonly name: string;
  readonly line: number;
  readonly submissions: readonly Submission[];
  readonly flags: ChangeFlags;
  readonly admitted: boolean;
  /** Codes that must be reported, and codes that must not. */
  readonly codes: readonly string[];
  readonly without: readonly string[];
  readonly message?: string;
}

/** Cases that share one world. */
export interface Suite {
  readonly file: string;
  readonly sources: Pick<SourceFlags, (typeof sourceKeys)[number]>;
  readonly cases: readonly Case[];
}

const sourceKeys = ["resources", "base", "configDump", "stats"] as const;

const text: JsonSchema = { type: "string", minLength: 1 };
const texts: JsonSchema = { type: "array", items: text };

const caseSchema: JsonSchema = {
  type: "object",
  required: ["name", "expect"],
  properties: {
    name: text,
    object: { type: "object" },
    apply: texts,
    delete: texts,
    as: text,
    asGroups: texts,
    expect: { type: "string", enum: ["admitted", "denied"] },
    codes: texts,
    without: texts,
    message: text,
  },
};

const suiteSchema: JsonSchema = {
  type: "object",
  required: ["version", "cases"],
  properties: {
    version: { type: "integer" },
    ...Object.fromEntries(sourceKeys.map((key) => [key, texts])),
    cases: { type: "array", items: caseSchema },
  },
};

const beside = (file: string, path: string): string => (isAbsolute(path) ? path : join(dirname(file), path));

function caseOf(written: JsonObject, file: string, line: number): Case {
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
  if (submissions.length === 0)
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
    flags: { as: stringAt(written, "as"), asGroup: groups.length > 0 ? [...groups] : undefined },
    admitted: written.expect === "admitted",
    codes,
    without,
    message: stringAt(written, "message"),
  };
}

function suiteOf({ value, lineOf }: ParsedDocument, file: string): Suite {
  if (valueAt(value, "version") !== 1)
    throw new InputError(`${file}:${lineOf(["version"])}: this release reads only test files with "version: 1"`);
  const [fault] = schemaFaults(value, suiteSchema);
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
    cases: objectsAt(value, "cases").map((written, index) => caseOf(written, file, lineOf(["cases", index]))),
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

import type { Code } from "../../../src/lib/code.js";
import type { VersionRange } from "../../../src/release/version.js";

/** One resource, or the versions of it that Envoy is sent in turn. With no code, nothing may be held against it. */
export interface Case {
  readonly title: string;
  readonly versions: object[];
  readonly code?: Code;
  /** Envoy takes it in spite of the code, which is then a warning. */
  readonly loads?: boolean;
  /** Other codes that are held against it too. */
  readonly also?: Code[];
  /** The versions of Envoy that it holds for, where not all. */
  readonly envoy?: VersionRange;
}

export const isRefused = ({ code, loads }: Pick<Case, "code" | "loads">): boolean => code !== undefined && !loads;

/** A row of a table: what Envoy refuses, with our code for it, and something close by that it takes. */
type Row = [title: string, code: Code, refused: unknown, accepted: unknown];

/** `build` makes a resource from the part that a row gives. */
export const pairs = (build: (part) => object | object[], ...rows: Row[]): Case[] =>
  rows.flatMap(([title, code, refused, accepted]) => [
    { title: `refuses ${title}`, versions: [build(refused)].flat(), code },
    { title: `takes the fixed ${title}`, versions: [build(accepted)].flat() },
  ]);

/** Many values for one place. */
export const each = (what: string, build: (value) => object, code: Code | undefined, values: unknown[]): Case[] =>
  values.map((value) => ({
    title: `${code ? "refuses" : "takes"} the ${what} ${JSON.stringify(value).slice(0, 90)}`,
    versions: [build(value)],
    code,
  }));

export const taken = (title: string, resource: object): Case[] => [{ title: `takes ${title}`, versions: [resource] }];

export const loading = (title: string, code: Code, resource: object): Case[] => [
  { title: `takes the doubtful ${title}`, versions: [resource], code, loads: true },
];

/** For what cannot be written without drawing other codes, such as that of a file. */
export const refused = (title: string, [code, ...also]: Code[], resource: object): Case[] => [
  { title: `refuses ${title}`, versions: [resource], code, also },
];

export const inEnvoy = (envoy: VersionRange, ...cases: Case[][]): Case[] =>
  cases.flat().map((one) => ({ ...one, envoy }));

/** Rows that add to settings which Envoy takes as they are. */
export const over = (build: (part) => object, base: object) => (part) => build({ ...base, ...part });

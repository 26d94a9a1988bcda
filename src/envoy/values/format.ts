import { child, isList, isObject, listAt, objectsAt, stringAt, type Json, type JsonList } from "../../lib/json.js";
import { nearest, quoted } from "../../lib/text.js";
import { isTypoOf } from "../../lib/typo.js";
import { isNewerThanKnown } from "../../release/build.js";
import { inRange } from "../../release/version.js";
import { payloadOf, payloadType } from "../../xds/payload.js";
import { strings, values, within, type Check } from "../compose.js";
import type { Rule, RuleContext } from "../rule.js";
import { celExpression } from "./cel.js";
import { proxyFile } from "./data-source.js";
import { addedCommands, builtInCommands, type Command } from "./format-commands.js";
import { parseJson } from "./json-text.js";

export interface Use {
  readonly name: string;
  readonly parameter: string;
  readonly truncated: boolean;
}

type Commands = ReadonlyMap<string, Command>;

/** Commands and the text between them. `%%` is a percent sign, and a `%` that starts nothing is left over. */
const piece = /(?:[^%]+|%%)|%([A-Z0-9_]+)(?:\(([^\n]*?)\))?(?::0*(\d{1,19}))?%|(%[^]*)/g;

const refuse = (context: RuleContext, cause: string, fix: string): void => context.report("PW207", [], cause, fix);

function unknownCommand(name: string, context: RuleContext): void {
  context.budget.spend(builtInCommands.size);
  const provider = [...addedCommands].find(([, added]) => added.some(([known]) => known === name))?.[0];
  const near = nearest(name, [...builtInCommands.keys()]);
  if (isNewerThanKnown(context.build) && !provider && !(near && isTypoOf(name, near)))
    return context.report(
      "PW832",
      [],
      `the format command ${quoted(name)} is unknown, and may be new in Envoy ${context.build.version}`,
      "try the patch on a test proxy first",
    );
  const hint = near ? `use %${near}%` : "use one of Envoy's command operators";
  const fix = provider ? `list ${provider} under formatters, where there is such a field` : hint;
  refuse(context, `Envoy has no format command ${quoted(name)}`, `${fix}, or write %% for a percent sign`);
}

function misuse({ parameter, truncated }: Use, command: Command): string | undefined {
  if (truncated && !command.truncates) return "takes no length";
  if (parameter === "") return command.parameter === "required" ? "needs a parameter" : undefined;
  return command.parameter === "none" ? "takes no parameter" : command.refuses?.(parameter);
}

function coalesced(operator: Json): Use | undefined {
  if (typeof operator === "string") return { name: operator, parameter: "", truncated: false };
  const name = stringAt(operator, "command");
  const [parameter = "", length] = [child(operator, "param"), child(operator, "max_length")];
  const lengthFits = length === undefined || (Number.isInteger(length) && Number(length) > 0);
  if (name === undefined || typeof parameter !== "string" || !lengthFits) return undefined;
  return { name, parameter, truncated: length !== undefined };
}

function withNested(use: Use): Use[] {
  const operators = use.name === "COALESCE" ? listAt(parseJson(use.parameter), "operators") : [];
  return [use, ...operators.flatMap((operator) => coalesced(operator) ?? []).flatMap(withNested)];
}

/** Every command that Envoy would run for a text, those inside others too. A stray `%` hides none. */
export const commandsIn = (text: string): Use[] =>
  [...text.matchAll(/%%|%([A-Z0-9_]+)(?:\(([^\n]*?)\))?(?::(\d+))?%/g)].flatMap(([, name, parameter = "", length]) =>
    name ? withNested({ name, parameter, truncated: length !== undefined }) : [],
  );

function checkCoalesce(parameter: string, context: RuleContext): void {
  context.budget.spend(parameter.length);
  const uses = listAt(parseJson(parameter), "operators").map(coalesced);
  if (uses.length === 0 || uses.includes(undefined))
    refuse(context, "%COALESCE% needs a JSON list of operators", 'write {"operators": ["A", {"command": "B"}]}');
  for (const use of uses) if (use) checkUse(use, [], context);
}

function checkSecretName(name: string, formatters: JsonList, context: RuleContext): void {
  const configs = objectsAt(formatters).map((entry) => payloadOf(entry, context.schema, context.budget)?.body);
  if (!configs.some((config) => child(child(config, "secret_configs"), name)))
    context.report("PW225", [], `%SECRET% names ${quoted(name)}, which is not defined`, "add it to secret_configs");
}

function checkUse(use: Use, formatters: JsonList, context: RuleContext, own?: Commands): void {
  const { name, parameter } = use;
  context.budget.spend(1 + formatters.length);
  const types = formatters.map(payloadType);
  const added = types.flatMap((type) => addedCommands.get(type) ?? []).find(([known]) => known === name);
  const command = own?.get(name) ?? builtInCommands.get(name) ?? added?.[1];
  // A dynamic module, or an extension of a custom build, may add any command.
  if (!command && types.some((type) => !/^envoy\.extensions\.formatter\.(?!dynamic_modules)/.test(type))) return;
  if (!command) return unknownCommand(name, context);
  if (!inRange(context.build.version, command.envoy ?? {}))
    return refuse(
      context,
      `Envoy ${context.build.version} has no format command ${quoted(name)}`,
      `use another, or Envoy ${command.envoy?.since} or later`,
    );
  const problem = misuse(use, command);
  if (problem) refuse(context, `%${name}% ${problem}`, "correct the command");
  else if (name === "CEL" || name === "TYPED_CEL") celExpression(formatters.length > 0)(parameter, context);
  else if (name === "COALESCE") checkCoalesce(parameter, context);
  else if (name === "FILE_CONTENT") proxyFile(parameter, context);
  else if (name === "SECRET") checkSecretName(parameter, formatters, context);
}

/**
 * `formatters` holds the typed_config of each formatter extension, and `own` the commands that the filter adds.
 * A cause never quotes the literal text.
 */
export const formatWith =
  (formatters: JsonList, own?: Commands): Check<string> =>
  (text, context) => {
    if (!text.includes("%")) return;
    for (const [, name, parameter = "", length, stray] of text.matchAll(piece)) {
      context.budget.spend();
      if (name) checkUse({ name, parameter, truncated: length !== undefined }, formatters, context, own);
      else if (stray) refuse(context, "a % starts no command", "write %% for a percent sign, or %NAME% in capitals");
    }
  };

export const format: Check<string> = formatWith([]);

/** A format string that is one command and nothing else. */
export const singleCommand: Check<string> = (text, context) => {
  const pieces = [...text.matchAll(piece)];
  format(text, context);
  if (pieces.length > 1 && pieces.some(([, name]) => name))
    refuse(context, "Envoy takes one command here and nothing else", "remove the rest");
};

/** Envoy still rewrites this old command in header values (source/common/router/header_parser_utils.cc). */
export const modernised = (text: string): string =>
  text.replace(/%PER_REQUEST_STATE\(([^\n%]+?)\)%/g, "%FILTER_STATE($1:PLAIN)%");

const formattersOf = (message: Json): JsonList =>
  listAt(message, "formatters").map((entry) => child(entry, "typed_config") ?? {});

/** Runs a rule with the format check that the message's own `formatters` give. */
export const withFormatters =
  (rule: (check: Check<string>) => Rule, own?: Commands): Rule =>
  (message, context) =>
    rule(formatWith(formattersOf(message), own))(message, context);

/** Every string in a Struct. */
export const eachLeaf =
  (check: Check<string>): Check<Json> =>
  (value, context) => {
    context.budget.spend();
    if (typeof value === "string") return check(value, context);
    const entries = isList(value) ? [...value.entries()] : isObject(value) ? Object.entries(value) : [];
    for (const [key, item] of entries) eachLeaf(check)(item, within(context, key));
  };

export const formats = (pattern: string): Rule => withFormatters((check) => strings(pattern, check));

export const jsonFormats = (pattern: string): Rule => withFormatters((check) => values(pattern, eachLeaf(check)));

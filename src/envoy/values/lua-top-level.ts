import type {
  Chunk,
  Expression,
  ForGenericStatement,
  Identifier,
  Statement,
  TableConstructorExpression,
} from "luaparse";
import { builtInModules, globals, libraries, resultOf, type Value } from "./lua-library.js";

/** What running a script's top level comes to, as far as reading it can tell. */
export type Outcome =
  | { readonly kind: "loads" | "unknown" }
  | { readonly kind: "fails"; readonly reason: string }
  | { readonly kind: "needs-module"; readonly name: string };

class Stop extends Error {
  constructor(readonly outcome: Outcome) {
    super(outcome.kind);
  }
}

const unknown = (): Stop => new Stop({ kind: "unknown" });
const fails = (reason: string): Stop => new Stop({ kind: "fails", reason });

const isPlain = (value: Value): boolean => value === "text" || value === "number";
const isTable = (value: Value): boolean => value === "table" || value === "texts";

/** Follows straight-line code until it is sure of an error, or meets something that it would have to run. */
class TopLevel {
  /** Locals and globals share one scope, as the only blocks entered are those that assign to no name. */
  private readonly names = new Map<string, Value>([...libraries, ...globals].map((name) => [name, "library"]));
  /** Set once code has run that may have defined any global. */
  private opaque = false;

  run(statement: Statement): void {
    switch (statement.type) {
      case "FunctionDeclaration":
        if (statement.identifier) this.assign(statement.identifier, "some");
        return;
      case "LocalStatement":
      case "AssignmentStatement": {
        const values = statement.init.map((expression) => this.value(expression));
        const rest = statement.init.length > 0 ? "some" : "nil";
        return statement.variables.forEach((target, index) => this.assign(target, values[index] ?? rest));
      }
      case "CallStatement":
        return void this.value(statement.expression);
      case "ReturnStatement":
        return statement.arguments.forEach((expression) => this.value(expression));
      case "ForGenericStatement":
        return this.fillFromList(statement);
      case "LabelStatement":
        return;
      default:
        throw unknown();
    }
  }

  /** The idiom that makes a set from a list of strings. */
  private fillFromList({ variables, iterators: [iterator, ...more], body }: ForGenericStatement): void {
    if (iterator?.type !== "CallExpression" || more.length > 0 || !iterator.arguments[0]) throw unknown();
    const over = this.libraryName(iterator.base);
    if ((over !== "ipairs" && over !== "pairs") || this.value(iterator.arguments[0]) !== "texts") throw unknown();
    const outer = variables.map(({ name }) => [name, this.named(name)] as const);
    variables.forEach(({ name }, index) => this.names.set(name, (["number", "text"] as const)[index] ?? "nil"));
    for (const statement of body) {
      const fills = statement.type === "AssignmentStatement" && statement.variables.every(isEntry);
      if (!fills) throw unknown();
      this.run(statement);
    }
    for (const [name, value] of outer) this.names.set(name, value);
  }

  private assign(target: Expression, value: Value): void {
    // A library under another name is no longer known for what it is.
    if (target.type === "Identifier") return void this.names.set(target.name, value === "library" ? "some" : value);
    if (!isEntry(target)) throw unknown();
    const extendsLibrary = /^(string|table|math)$/.test(this.libraryName(target.base) ?? "");
    if (!extendsLibrary && this.used(target.base) !== "table") throw unknown();
    if (target.type === "IndexExpression") this.plain(target.index);
  }

  /** Envoy defines globals of its own, all of them in capitals. */
  private named(name: string): Value {
    return this.names.get(name) ?? (this.opaque || /^[A-Z]/.test(name) ? "some" : "nil");
  }

  /** The value of something that is called or indexed. */
  private used(expression: Expression): Value {
    const value = this.value(expression);
    if (value === "nil" && expression.type === "Identifier") throw fails(`${expression.name.slice(0, 60)} is nil`);
    return value;
  }

  /** A string or a number, which can be a key or be joined. */
  private plain(expression: Expression): Value {
    const value = this.used(expression);
    if (!isPlain(value)) throw unknown();
    return value;
  }

  private value(expression: Expression): Value {
    switch (expression.type) {
      case "Identifier":
        return this.named(expression.name);
      case "StringLiteral":
        return "text";
      case "NumericLiteral":
        return "number";
      case "NilLiteral":
        return "nil";
      case "TableConstructorExpression":
        return this.table(expression);
      case "MemberExpression":
      case "IndexExpression":
        if (!isTable(this.used(expression.base)) && !libraries.includes(this.libraryName(expression.base) ?? ""))
          throw unknown();
        if (expression.type === "IndexExpression") this.value(expression.index);
        return "some";
      case "LogicalExpression": {
        const left = this.value(expression.left);
        const { right } = expression;
        const isEmptyTable = right.type === "TableConstructorExpression" && right.fields.length === 0;
        if (!isEmptyTable && !right.type.endsWith("Literal")) throw unknown();
        const isDefaulted = left === "text or nil" && this.value(right) === "text";
        return expression.operator === "or" && isDefaulted ? "text" : "some";
      }
      case "UnaryExpression":
        if (expression.operator !== "-" || this.plain(expression.argument) !== "number") throw unknown();
        return "number";
      case "BinaryExpression":
        return this.combined(expression.operator, this.value(expression.left), this.value(expression.right));
      case "CallExpression":
        return this.call(expression.base, expression.arguments);
      case "StringCallExpression":
        return this.call(expression.base, [expression.argument]);
      case "TableCallExpression":
        return this.call(expression.base, [expression.arguments]);
      default:
        return "some";
    }
  }

  private table({ fields }: TableConstructorExpression): Value {
    const values = fields.map((field) => {
      if (field.type === "TableKey") this.plain(field.key);
      return this.value(field.value);
    });
    const isList = fields.length > 0 && fields.every(({ type }) => type === "TableValue");
    return isList && values.every((value) => value === "text") ? "texts" : "table";
  }

  private combined(operator: string, ...operands: Value[]): Value {
    if (operator === "==" || operator === "~=") return "some";
    // A table may have a metamethod that takes nil.
    if (operands.includes("nil") && operands.every((value) => value === "nil" || isPlain(value)))
      throw fails(`an operand of ${operator} is nil`);
    if (operator === ".." && operands.every(isPlain)) return "text";
    if (/^[-+*/%^]$/.test(operator) && operands.every((value) => value === "number")) return "number";
    throw unknown();
  }

  private call(callee: Expression, given: readonly Expression[]): Value {
    this.used(callee);
    const name = this.libraryName(callee);
    const values = given.map((argument) => this.value(argument));
    if (name === "error") throw fails("it calls error()");
    if (name === "require" && given[0]?.type === "StringLiteral") {
      const module = given[0].raw.replace(/^(['"]|\[=*\[)|(['"]|\]=*\])$/g, "");
      if (builtInModules.has(module)) return module === "_G" ? "some" : "table";
      throw new Stop({ kind: "needs-module", name: module });
    }
    if (name === "pcall" && given[0] && this.libraryName(given[0]) === "require") {
      this.opaque = true;
      return "some";
    }
    const result = name && resultOf(name, values);
    if (!result) throw unknown();
    return result;
  }

  /** Such as `print` or `os.time`, unless the script has given the name another meaning. */
  private libraryName(callee: Expression): string | undefined {
    const isLibrary = (node: Expression): node is Identifier =>
      node.type === "Identifier" && this.names.get(node.name) === "library";
    if (isLibrary(callee)) return callee.name;
    if (callee.type !== "MemberExpression" || callee.indexer !== "." || !isLibrary(callee.base)) return undefined;
    return `${callee.base.name}.${callee.identifier.name}`;
  }
}

const isEntry = (target: Expression) => target.type === "MemberExpression" || target.type === "IndexExpression";

/** LuaJIT's limit for one function. */
const mostLocals = 200;

export function topLevelOutcome({ body }: Chunk): Outcome {
  const locals = body.flatMap((statement): unknown[] => {
    if (statement.type === "LocalStatement") return statement.variables;
    return statement.type === "FunctionDeclaration" && statement.isLocal ? [statement] : [];
  });
  if (locals.length > mostLocals) return { kind: "fails", reason: `it has more than ${mostLocals} locals` };
  const topLevel = new TopLevel();
  try {
    for (const statement of body) topLevel.run(statement);
    return { kind: "loads" };
  } catch (error) {
    if (error instanceof Stop) return error.outcome;
    // A long chain of operators is flat to a parser, and deep here.
    if (error instanceof RangeError) return { kind: "unknown" };
    throw error;
  }
}

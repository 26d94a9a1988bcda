import type { Chunk, Expression, Statement, TableConstructorExpression } from "luaparse";

/** What running a script's top level comes to, as far as reading it can tell. */
export type Outcome =
  | { readonly kind: "loads" | "unknown" }
  | { readonly kind: "fails"; readonly reason: string }
  | { readonly kind: "needs-module"; readonly name: string };

/** `some` is a value of a type that is not known, or that does not matter. */
type Value = "nil" | "text" | "number" | "table" | "library" | "some";

const libraries = "string table math os io bit jit coroutine debug package _G".split(" ");
const globals = `assert collectgarbage dofile error gcinfo getfenv getmetatable ipairs load loadfile loadstring module
  newproxy next pairs pcall print rawequal rawget rawlen rawset require select setfenv setmetatable tonumber tostring
  type unpack xpcall _VERSION`.split(/\s+/);
const builtInModules = new Set([...libraries, "ffi", "string.buffer", "table.new", "table.clear"]);

class Stop extends Error {
  constructor(readonly outcome: Outcome) {
    super(outcome.kind);
  }
}

const unknown = (): Stop => new Stop({ kind: "unknown" });
const fails = (reason: string): Stop => new Stop({ kind: "fails", reason });

/** Follows straight-line code until it is sure of an error, or meets something that it would have to run. */
class TopLevel {
  /** With no blocks to enter, locals and globals can share one scope. */
  private readonly names = new Map<string, Value>([
    ...libraries.map((name) => [name, "library"] as const),
    ...globals.map((name) => [name, "library"] as const),
  ]);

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
      case "LabelStatement":
        return;
      default:
        throw unknown();
    }
  }

  private assign(target: Expression, value: Value): void {
    if (target.type === "Identifier") return void this.names.set(target.name, value);
    if (target.type !== "MemberExpression" && target.type !== "IndexExpression") throw unknown();
    if (this.used(target.base) !== "table") throw unknown();
    if (target.type === "IndexExpression") this.plain(target.index);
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
    if (value !== "text" && value !== "number") throw unknown();
    return value;
  }

  private value(expression: Expression): Value {
    switch (expression.type) {
      case "Identifier":
        // Envoy defines globals of its own, all of them in capitals.
        return this.names.get(expression.name) ?? (/^[A-Z]/.test(expression.name) ? "some" : "nil");
      case "StringLiteral":
        return "text";
      case "NumericLiteral":
        return "number";
      case "NilLiteral":
        return "nil";
      case "TableConstructorExpression":
        return this.table(expression);
      case "MemberExpression":
        if (!["table", "library"].includes(this.used(expression.base))) throw unknown();
        return "some";
      case "LogicalExpression":
        this.value(expression.left);
        if (!expression.right.type.endsWith("Literal")) throw unknown();
        return "some";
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
      case "IndexExpression":
        throw unknown();
      default:
        return "some";
    }
  }

  private table({ fields }: TableConstructorExpression): Value {
    for (const field of fields) {
      if (field.type === "TableKey") this.plain(field.key);
      this.value(field.value);
    }
    return "table";
  }

  private combined(operator: string, ...operands: Value[]): Value {
    if (operator === "==" || operator === "~=") return "some";
    if (operands.includes("nil")) throw fails(`an operand of ${operator} is nil`);
    if (operator === ".." && operands.every((value) => value === "text" || value === "number")) return "text";
    if (/^[-+*/%^]$/.test(operator) && operands.every((value) => value === "number")) return "number";
    throw unknown();
  }

  private call(callee: Expression, given: readonly Expression[]): Value {
    const builtIn = this.used(callee) === "library" && callee.type === "Identifier" ? callee.name : undefined;
    const [first] = given.map((argument) => this.value(argument));
    if (builtIn === "error") throw fails("it calls error()");
    if (builtIn === "print" || (first === "text" && this.isGetenv(callee))) return "some";
    if (builtIn !== "require" || given[0]?.type !== "StringLiteral") throw unknown();
    const name = given[0].raw.slice(1, -1);
    if (builtInModules.has(name)) return "table";
    throw new Stop({ kind: "needs-module", name });
  }

  private isGetenv(callee: Expression): boolean {
    if (callee.type !== "MemberExpression" || callee.base.type !== "Identifier") return false;
    return callee.base.name === "os" && callee.identifier.name === "getenv" && this.names.get("os") === "library";
  }
}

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

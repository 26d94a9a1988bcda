import { celEnv, celFunc, CelScalar, isCelError, isCelList, isCelMap, parse, plan } from "@bufbuild/cel";
import type { CelInput, CelValue } from "@bufbuild/cel";
import { strings } from "@bufbuild/cel/ext";
import { Budget } from "../../lib/budget.js";
import { messageOf } from "../../lib/errors.js";
import type { Json } from "../../lib/json.js";
import { clip } from "../../lib/text.js";
import { CelTypeError, expectBool, typeOf, type Expr } from "./check.js";
import type { Type } from "./types.js";
import { toCel } from "./values.js";

/** For one evaluation. A step is one node of the expression in one turn of a loop, one item, or 16 characters. */
export const costLimit = 1_000_000;

function charge(value: CelValue, deep: boolean, budget: Budget): void {
  if (typeof value === "string" || value instanceof Uint8Array) return budget.spend(value.length >> 4);
  if (!isCelList(value) && !isCelMap(value)) return;
  budget.spend(value.size);
  if (deep) for (const inner of value.values()) charge(inner, deep, budget);
}

/** Functions that read the whole of a list or map. */
const readsDeeply = ["_==_", "_!=_", "@in", "format", "join"];
/** Planned specially, or in constant time. */
const free = ["_&&_", "_||_", "_?_:_", "_[_]", "@not_strictly_false"];

/** The library has no cost limit, so operands and loops are wrapped in calls that charge for them. Gives the count of nodes. */
function meter(expr: Expr | undefined): number {
  const wrap = (inner: Expr | undefined, name: string, ...more: Expr[]): void => {
    if (!inner) return;
    const call = { $typeName: "cel.expr.Expr.Call", function: name, args: [{ ...inner }, ...more] } as const;
    inner.exprKind = { case: "callExpr", value: { ...call, args: [...call.args] } };
  };
  const sum = (...parts: (Expr | undefined)[]): number => parts.reduce((count, part) => count + meter(part), 1);
  const kind = expr?.exprKind;
  switch (kind?.case) {
    case "selectExpr":
      return sum(kind.value.operand);
    case "listExpr":
      return sum(...kind.value.elements);
    case "structExpr":
      return sum(
        ...kind.value.entries.flatMap(({ keyKind, value }) => [
          keyKind.case === "mapKey" ? keyKind.value : undefined,
          value,
        ]),
      );
    case "callExpr": {
      const { function: name, target, args } = kind.value;
      const nodes = sum(target, ...args);
      const operands = free.includes(name) ? [] : name === "quote" ? args : [target, ...args];
      for (const operand of operands) wrap(operand, readsDeeply.includes(name) ? "@deep" : "@text");
      return nodes + (name === "matches" ? 50 : 0);
    }
    case "comprehensionExpr": {
      const { iterRange, accuInit, loopCondition, loopStep, result } = kind.value;
      const [once, each] = [sum(iterRange, accuInit, result), sum(loopCondition, loopStep)];
      wrap(iterRange, "@range");
      wrap(loopCondition, "@turn", parse(String(each)).expr);
      return once;
    }
    default:
      return expr ? 1 : 0;
  }
}

export interface Program {
  /** The variables that it reads. */
  readonly uses: ReadonlySet<string>;
  /** Its answer, or why it has none, in words that hold nothing of the config. */
  run(variable: (name: string) => Json): boolean | string;
}

function parsed(expression: string): Expr {
  try {
    return parse(expression).expr;
  } catch (error) {
    throw new CelTypeError(`it is not CEL: ${clip(messageOf(error), 200)}`);
  }
}

/** Throws CelTypeError. */
export function compile(expression: string, variables: ReadonlyMap<string, Type>): Program {
  const expr = parsed(expression);
  const uses = new Set<string>();
  let budget = new Budget(costLimit);
  const { DYN, INT } = CelScalar;
  const charging = (name: string, spend: (value: CelValue) => void): ReturnType<typeof celFunc> =>
    celFunc(name, [DYN], DYN, (value) => (spend(value), value));
  const meters = [
    charging("@deep", (value) => charge(value, true, budget)),
    charging("@range", (value) => charge(value, false, budget)),
    charging("@text", (value) => (isCelList(value) || isCelMap(value) ? undefined : charge(value, false, budget))),
    celFunc("@turn", [DYN, INT], DYN, (value, steps) => (budget.spend(Number(steps)), value)),
  ];
  const env = celEnv({ funcs: [...strings, ...meters] });
  expectBool(typeOf(expr, variables, env, uses), "its result");
  meter(expr);
  const evaluate = plan(env, expr);
  return {
    uses,
    run(variable) {
      budget = new Budget(costLimit);
      const bindings: Record<string, CelInput> = Object.fromEntries(
        [...uses].map((name) => [name, toCel(variable(name))]),
      );
      const result = evaluate(bindings);
      // `||` and `exists` swallow errors, so the budget itself is asked.
      if (budget.spent > costLimit) return `it costs more than ${costLimit} steps`;
      if (typeof result === "boolean") return result;
      if (!isCelError(result)) return "its result is not a bool";
      const field = /^field not found: (\w+)$/.exec(result.message)?.[1];
      if (field && expression.includes(field)) return `it reads ${field}, which is not set`;
      return /^found no matching overload for '[^']*' applied to '[\w.(), ]*'$/.test(result.message)
        ? result.message
        : "a value is missing, out of range or of the wrong type";
    },
  };
}

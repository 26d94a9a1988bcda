import { listAt, objectAt, objectsAt, stringAt, type Json } from "../../lib/json.js";
import { unmodelled } from "../compose.js";
import type { Rule, RuleContext } from "../rule.js";
import { checkCall } from "./cel.js";

const operators = new Set([
  ..."|| && < <= >= > == != + - * / %".split(" ").map((sign) => `_${sign}_/2`),
  ...["!_/1", "-_/1", "_?_:_/3", "_[_]/2", "@in/2"],
]);

/** False where the tree holds something that no parser writes, of which nothing is known. */
function checkNode(node: Json | undefined, context: RuleContext): boolean {
  context.budget.spend(1);
  const checkAll = (nodes: readonly (Json | undefined)[]): boolean =>
    nodes.map((each) => checkNode(each, context)).every(Boolean);
  const [call, select, list, struct] = ["call", "select", "list", "struct"].map((kind) =>
    objectAt(node, `${kind}_expr`),
  );
  if (call) {
    const [name = "", args, { target }] = [stringAt(call, "function"), listAt(call, "args"), call];
    const isInPackage = stringAt(target, "ident_expr", "name") === "re";
    const signature = `${isInPackage ? "re." : target ? "." : ""}${name}/${args.length}`;
    const isNamed = /^[a-z]/i.test(name);
    if (isNamed) checkCall(signature, stringAt(args.at(-1), "const_expr", "string_value"), false, context);
    return checkAll(target ? [target, ...args] : args) && (isNamed || operators.has(signature));
  }
  if (select) return checkNode(select.operand, context) && select.field !== undefined;
  if (list) return checkAll(listAt(list, "elements")) && list.optional_indices === undefined;
  if (struct) {
    const entries = objectsAt(struct, "entries");
    const isMap = struct.message_name === undefined && entries.every((entry) => entry.optional_entry === undefined);
    return isMap && checkAll(entries.flatMap((entry) => [entry.map_key, entry.value]));
  }
  if (objectAt(node, "comprehension_expr")) {
    context.report("PW221", [], "Envoy's CEL has macros such as exists() switched off", "write the test without one");
    return true;
  }
  return (
    stringAt(node, "ident_expr", "name") !== undefined || Object.keys(objectAt(node, "const_expr") ?? {}).length > 0
  );
}

/** A ParsedExpr, as Envoy Gateway writes for an authorization rule. */
export const celTree: Rule = (parsed, context) => {
  if (!checkNode(parsed.expr, context)) unmodelled("this parsed CEL expression")(parsed, context);
};

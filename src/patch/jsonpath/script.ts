import type { Json } from "../../lib/json.js";
import { operators, type Evaluation } from "./operators.js";
import type { Operand, Script } from "./syntax.js";
import { fromJson, nothing, type Value } from "./value.js";

interface Slot {
  readonly value: Value;
  /** A path that matches is true even when it holds `false`. */
  readonly truth: boolean;
}

const computed = (value: Value): Slot => ({ value, truth: value === true });
const absent = computed(nothing);
/** Operators read strings whole. This many characters take about as long as visiting a node. */
export const charactersPerStep = 256;

type Resolve = (operand: Exclude<Operand, { kind: "literal" }>) => readonly Json[];

/** A path with several matches offers each in turn, and the filter holds if any combination of them does. */
export function holds(script: Script, resolve: Resolve, evaluation: Evaluation): boolean {
  const choices = script.map((instruction): readonly Slot[] => {
    if (instruction.kind === "operator") return [];
    if (instruction.kind === "literal") return [computed(instruction.value)];
    const nodes = resolve(instruction);
    if (instruction.kind === "nodes") return [computed(nodes)];
    return nodes.map((node) => ({ value: fromJson(node), truth: true }));
  });
  const combinations = choices.reduce((product, slots) => product * (slots.length || 1), 1);
  for (let combination = 0; combination < combinations; combination++) {
    evaluation.budget.spend(script.length);
    if (run(script, choose(choices, combination), evaluation)) return true;
  }
  return false;
}

function choose(choices: readonly (readonly Slot[])[], combination: number): Slot[] {
  return choices.map((slots) => {
    if (slots.length < 2) return slots[0] ?? absent;
    const slot = slots[combination % slots.length];
    combination = Math.floor(combination / slots.length);
    return slot ?? absent;
  });
}

function run(script: Script, operands: readonly Slot[], evaluation: Evaluation): boolean {
  const stack: Slot[] = [];
  for (let index = script.length - 1; index >= 0; index--) {
    const instruction = script[index];
    if (instruction?.kind !== "operator") {
      stack.push(operands[index] ?? absent);
      continue;
    }
    const { arity, logical, apply } = operators[instruction.operator];
    const left = stack.pop() ?? absent;
    const right = (arity === 2 && stack.pop()) || absent;
    if (typeof left.value === "string") evaluation.budget.spend(Math.floor(left.value.length / charactersPerStep));
    if (typeof right.value === "string") evaluation.budget.spend(Math.floor(right.value.length / charactersPerStep));
    const value = logical ? apply(left.truth, right.truth, evaluation) : apply(left.value, right.value, evaluation);
    // In the standard dialect, `(@.a)` is still a test of existence.
    stack.push(instruction.operator === "(" && evaluation.dialect.standard ? left : computed(value));
  }
  return stack.pop()?.truth === true;
}

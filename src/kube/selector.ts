import { child, objectAt, objectsAt, stringAt, stringsAt, type Json } from "../lib/json.js";
import type { Labels } from "./object.js";

/** A Kubernetes label selector. An absent or empty one selects everything. */
export function selects(selector: Json | undefined, labels: Labels = {}): boolean {
  const wanted = Object.entries(objectAt(selector, "matchLabels") ?? {});
  return (
    wanted.every(([key, value]) => child(labels, key) === value) &&
    objectsAt(selector, "matchExpressions").every((expression) => {
      const value = stringAt(labels, stringAt(expression, "key") ?? "");
      const listed = value !== undefined && stringsAt(expression, "values").includes(value);
      switch (expression.operator) {
        case "In":
          return listed;
        case "NotIn":
          return !listed;
        case "Exists":
          return value !== undefined;
        case "DoesNotExist":
          return value === undefined;
        default:
          return false;
      }
    })
  );
}

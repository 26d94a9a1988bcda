import { ScalarType, type DescEnum } from "@bufbuild/protobuf";
import { errs, type Context } from "./context.js";
import { text } from "./strings.js";

/** Values within the bounds of a field's validation rules, or all of them where none is. */
function within<T>(values: T[], rules: object | undefined, context: Context): T {
  const bounds = Object.values(rules ?? {})[0] ?? {};
  const [gt, gte, lt, lte] = [bounds.gt, bounds.gte, bounds.lt, bounds.lte].map(parseFloat);
  const fits = (size: number) => !(size <= gt || size < gte || size >= lt || size > lte);
  const fitting = [...values, ...[bounds.gte, bounds.lte].filter((bound) => parseFloat(bound) < 70_000)].filter(
    (value) => fits(parseFloat(value)),
  );
  return context.random.pick(fitting.length > 0 ? fitting : values);
}

export function duration(trail: string, rules: object | undefined, context: Context) {
  // A cluster warms through its first jittered health check, and the runner waits only briefly.
  if (/jitter$/.test(trail)) return context.random.pick(["0s", "0.010s"]);
  if (errs(context)) return context.random.pick(["0s", "0.0001s", "-1s", "0.010s", "9999999999s"]);
  return within(["0.250s", "1s", "5s", "30s", "3600s"], rules, context);
}

export function enumValue({ values }: DescEnum, context: Context) {
  return errs(context) && context.random.chance(0.2) ? 99 : context.random.pick(values).name;
}

export function scalar(type: ScalarType, trail: string, rules: object | undefined, context: Context) {
  const { random } = context;
  if (type === ScalarType.STRING) return text(trail, context);
  if (type === ScalarType.BYTES) return Buffer.from(text(trail, context)).toString("base64");
  if (type === ScalarType.BOOL) return random.chance(0.75);
  if (type === ScalarType.DOUBLE || type === ScalarType.FLOAT) {
    return errs(context) ? random.pick([0, -1, 1000]) : within([0.5, 1, 1.5, 50, 100], rules, context);
  }
  if (/port(_value)?$/.test(trail))
    return random.pick(errs(context) ? [0, 10080, 19001, 70_000] : [11_000, 11_001, 11_002]);
  if (errs(context)) return random.pick([0, 0, 1, 101, 65_536, 2 ** 31 - 1, 2 ** 32 - 1]);
  return within([1, 2, 3, 10, 100, 200, 503, 4096, 65_537], rules, context);
}

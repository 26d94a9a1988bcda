import { celEnv, celFunc, celList, celMap, celMethod, CelScalar, isCelError, parse, plan } from "@bufbuild/cel";
import type { CelEnv, CelValue } from "@bufbuild/cel";
import { strings } from "@bufbuild/cel/ext";
import ipaddr from "ipaddr.js";
import { isList, isObject, type Json } from "../../lib/json.js";
import { memoised } from "../../lib/memo.js";
import type { CrdRule, Crds, Shape } from "../crds.js";
import { isIpv6 } from "./keywords.js";
import { isDnsLabel } from "./metadata.js";

const familyOf = (text: string): bigint => (ipaddr.IPv4.isValidFourPartDecimal(text) ? 4n : isIpv6(text) ? 6n : 0n);

let env: CelEnv | undefined;

/** Of Kubernetes' own library, what the bundled CRDs call. An address and a format are each stood for by a string. */
function environment(): CelEnv {
  const { BOOL, DYN, INT, STRING } = CelScalar;
  return (env ??= celEnv({
    funcs: [
      ...strings,
      celFunc("isIP", [STRING], BOOL, (text) => familyOf(text) > 0),
      celFunc("ip", [STRING], STRING, (text) => text),
      celMethod("family", STRING, [], INT, function () {
        return familyOf(this);
      }),
      celFunc("format.dns1123Label", [], STRING, () => "dns1123Label"),
      celMethod("validate", STRING, [STRING], DYN, (text) => (isDnsLabel(text) ? null : "it is no DNS label")),
    ],
  }));
}

/** Undefined for syntax that the library lacks. */
const programOf = memoised(({ rule }: CrdRule) => {
  try {
    return plan(environment(), parse(rule));
  } catch {
    return undefined;
  }
});

/** A field with such a name is written `__name__`, and since Kubernetes 1.31 also bare. */
const reserved = new Set(
  "as break const continue else for function if import let loop package namespace return".split(" "),
);

function toCel(value: Json, shape: Shape | undefined, crds: Crds): CelValue {
  if (typeof value === "number") return shape?.type !== "number" && Number.isInteger(value) ? BigInt(value) : value;
  if (typeof value !== "object" || value === null) return value;
  return containerToCel(value, shape, crds);
}

const containerToCel = memoised((value: object & Json, shape: Shape | undefined, crds: Crds): CelValue => {
  const shapeAt = (index = shape?.each): Shape | undefined => (index === undefined ? undefined : crds.shapes[index]);
  if (isList(value)) return celList(value.map((item) => toCel(item, shapeAt(), crds)));
  const members = new Map<string, CelValue>();
  for (const [key, member] of Object.entries(isObject(value) ? value : {})) {
    const converted = toCel(member, shapeAt(shape?.fields?.[key]), crds);
    members.set(key, converted);
    if (shape?.fields && reserved.has(key)) members.set(`__${key}__`, converted);
  }
  return celMap(members);
});

export type Outcome =
  | { readonly kind: "holds" | "fails" | "unsupported" }
  /** The API server refuses an object on which a rule cannot be evaluated. */
  | { readonly kind: "error"; readonly missing?: string };

/** `old` is the stored value, without which a rule that reads `oldSelf` does not apply. */
export function tryRule(rule: CrdRule, value: Json, old: Json | undefined, shape: Shape, crds: Crds): Outcome {
  if (isTransition(rule) && old === undefined) return { kind: "holds" };
  const oldSelf = isTransition(rule) ? toCel(old ?? null, shape, crds) : null;
  const result = programOf(rule)?.({ self: toCel(value, shape, crds), oldSelf });
  if (typeof result === "boolean") return { kind: result ? "holds" : "fails" };
  const message = isCelError(result) ? result.message : "";
  const missing = /^field not found: (\w+)$/.exec(message)?.[1];
  return missing || (/duration|out of bounds/i.test(message) && !message.includes("overload"))
    ? { kind: "error", missing }
    : { kind: "unsupported" };
}

const isTransition = ({ rule }: CrdRule): boolean => /\boldSelf\b/.test(rule);

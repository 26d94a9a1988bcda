import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

// A folder of src/ imports only from the rows above its own (docs/architecture.md).
const pure = [
  "lib",
  "xds kube",
  "release",
  "patch",
  "traffic",
  "envoy",
  "findings",
  "rewrite",
  "checks",
  "guardrails",
  "review",
];
const rows = [...pure, "adapters", "features", "server", "app", "cli"].map((row) => row.split(" "));
const impure = "Everything down to review is free of I/O, clocks and globals.";

/** As regular expressions that both no-restricted-imports and a selector take, so `/` is written `\u002f`. */
function barredImports(folder, depth) {
  const below = rows
    .slice(depth)
    .flat()
    .filter((other) => other !== folder);
  const order = below.map((other) => ({
    regex: `^([.][.]\\u002f)+${other}\\u002f`,
    message: `${folder} may import only from the rows above it.`,
  }));
  const effects = {
    regex: "^(node:(?!crypto$|buffer$)|express$|pino$|@kubernetes|@grpc|.*lib\\u002fdeadline)",
    message: impure,
  };
  return depth < pure.length ? [...order, effects] : order;
}

const purity = {
  "no-restricted-globals": ["error", "process", "console", "fetch", "setTimeout", "setInterval", "performance"],
  "no-restricted-properties": [
    "error",
    { object: "Date", property: "now", message: impure },
    { object: "Math", property: "random", message: impure },
  ],
};

const layering = rows.flatMap((row, depth) =>
  row.map((folder) => {
    const patterns = barredImports(folder, depth);
    // no-restricted-imports sees neither import() nor `typeof import()`.
    const dynamic = patterns.map(({ regex, message }) => ({
      selector: `:matches(ImportExpression, TSImportType)[source.value=/${regex}/]`,
      message,
    }));
    const computed = {
      selector: "ImportExpression[source.type!='Literal']",
      message: "Name the module, so that its row can be checked.",
    };
    return {
      files: [`src/${folder}/**`],
      // The one home of timers, which only adapters and the rows below them call.
      ignores: ["src/lib/deadline.ts"],
      rules: {
        "no-restricted-imports": ["error", { patterns }],
        "no-restricted-syntax": ["error", ...dynamic, computed],
        ...(depth < pure.length && purity),
      },
    };
  }),
);

export default defineConfig(
  { ignores: ["dist", "coverage", "src/kube/generated"] },
  js.configs.recommended,
  typescript.configs.recommended,
  { rules: { "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true, argsIgnorePattern: "^_" }] } },
  {
    files: ["src/**/*.ts"],
    extends: [typescript.configs.recommendedTypeCheckedOnly],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "@typescript-eslint/no-non-null-assertion": "error",
    },
  },
  layering,
);

import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

// A folder of src/ imports only from the rows above its own (docs/architecture.md).
const pure = [["xds"], ["kube"], ["patch"], ["checks"], ["rewrite"], ["guardrails"], ["review"]];
const rows = [...pure, ["files"], ["cluster"], ["twin", "proxies", "history"], ["server", "audit"], ["cli"]];

const layering = rows.flatMap((row, depth) =>
  row.map((folder) => {
    const barred = rows
      .slice(depth)
      .flat()
      .filter((other) => other !== folder);
    const patterns = barred.map((other) => ({
      regex: `^(\\.\\./)+${other}/`,
      message: `${folder} may import only from the rows above it.`,
    }));
    if (depth >= pure.length)
      return { files: [`src/${folder}/**`], rules: { "no-restricted-imports": ["error", { patterns }] } };
    const message = "Everything down to review is free of I/O, clocks and globals.";
    patterns.push({ regex: "^(node:(?!crypto$|buffer$)|express$|pino$|@kubernetes/|@grpc/)", message });
    return {
      files: [`src/${folder}/**`],
      rules: {
        "no-restricted-imports": ["error", { patterns }],
        "no-restricted-globals": ["error", "process", "console", "fetch", "setTimeout", "setInterval", "performance"],
        "no-restricted-properties": [
          "error",
          { object: "Date", property: "now", message },
          { object: "Math", property: "random", message },
        ],
      },
    };
  }),
);

export default defineConfig(
  { ignores: ["dist", "coverage"] },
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

// Builds dist/. Node takes longer to load hundreds of small modules than a `check` takes to run, so they are bundled.
import { readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";

// These come in many files, and every command loads them. CEL has to share the bundle's copy of protobuf.
const bundled = ["@bufbuild/protobuf", "@bufbuild/cel", "yaml"];
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

// The folder is as deep as src/adapters/package.ts, which finds the package's data from there.
const target = {
  outdir: "dist/cli",
  bundle: true,
  format: "esm",
  platform: "node",
  target: "node20",
  logLevel: "warning",
};

rmSync("dist", { recursive: true, force: true });
await build({
  ...target,
  entryPoints: ["src/cli/main.ts"],
  splitting: true,
  external: Object.keys(dependencies).filter((name) => !bundled.includes(name)),
  // yaml is CommonJS, and requires Node's own modules.
  banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
});
// One file with no imports, as the chart copies it into Envoy's image.
await build({ ...target, entryPoints: ["src/cli/envoy-runner.ts"] });

// Builds dist/. Node takes longer to load hundreds of small modules than a `check` takes to run, so they are bundled.
import { readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";

// These come in many files, and every command loads them. CEL has to share the bundle's copy of protobuf.
const bundled = ["@bufbuild/protobuf", "@bufbuild/cel", "yaml"];
const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: ["src/cli/main.ts"],
  // As deep as src/adapters/package.ts, which finds the package's data from there.
  outdir: "dist/cli",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  external: Object.keys(dependencies).filter((name) => !bundled.includes(name)),
  // yaml is CommonJS, and requires Node's own modules.
  banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
  logLevel: "warning",
});

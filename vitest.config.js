import { defineConfig } from "vitest/config";

// Tests name the programs that they run, whatever the machine has on its PATH, and see the same variables on a laptop as in CI.
const env = {
  CI: "true",
  FORCE_COLOR: "0",
  PATCHWARDEN_ENVOY_GATEWAY: "",
  PATCHWARDEN_ENVOY: "",
  PATCHWARDEN_CONFINEMENT: "",
};

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
          env,
          include: ["test/**/*.test.ts"],
          exclude: ["test/e2e/**", "test/installed/**"],
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        // Envoy Gateway's ports are fixed, so one stack runs at a time.
        test: {
          name: "e2e",
          env,
          include: ["test/e2e/**/*.test.ts"],
          fileParallelism: false,
          testTimeout: 300_000,
          hookTimeout: 300_000,
        },
      },
      {
        // These share one cluster that someone has set up.
        test: {
          name: "installed",
          env,
          include: ["test/installed/**/*.test.ts"],
          fileParallelism: false,
          testTimeout: 900_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});

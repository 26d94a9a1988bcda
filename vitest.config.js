import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          name: "unit",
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
          include: ["test/installed/**/*.test.ts"],
          fileParallelism: false,
          testTimeout: 900_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});

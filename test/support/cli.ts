import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { run } from "../../src/cli/program.js";

/** Runs the command line in this process. */
export async function patchwarden(...args: string[]) {
  const written = { stdout: "", stderr: "" };
  const spies = (["stdout", "stderr"] as const).map((stream) =>
    vi.spyOn(process[stream], "write").mockImplementation((text) => Boolean((written[stream] += text))),
  );
  try {
    await run(args);
    return { status: process.exitCode ?? 0, ...written };
  } finally {
    process.exitCode = undefined;
    for (const spy of spies) spy.mockRestore();
  }
}

/** The results of `check -o json`. */
export async function check(...args: string[]) {
  const { stdout, stderr, status } = await patchwarden("check", "-o", "json", ...args);
  if (status === 2) throw new Error(stderr);
  return JSON.parse(stdout).results;
}

/** A folder that lasts as long as the test. */
export function folder() {
  const path = mkdtempSync(join(tmpdir(), "patchwarden-"));
  onTestFinished(() => rmSync(path, { recursive: true }));
  return path;
}

/** A file that lasts as long as the test. Anything but text or bytes is written as JSON. */
export function file(content, name = "input.yaml") {
  const path = join(folder(), name);
  writeFileSync(path, typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return path;
}

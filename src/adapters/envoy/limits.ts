import type { Ending, Job, Limits } from "./sandbox.js";

export const defaults: Limits = { timeoutMs: 30_000, memoryBytes: 2 ** 31, outputBytes: 2 ** 18 };

export const limitsOf = (job: Job): Limits => ({
  timeoutMs: job.timeoutMs ?? defaults.timeoutMs,
  memoryBytes: job.memoryBytes ?? defaults.memoryBytes,
  outputBytes: job.outputBytes ?? defaults.outputBytes,
});

export function keepEnds(stream: NodeJS.ReadableStream, limit: () => number): () => string {
  let [kept, isCut] = [Buffer.alloc(0), false];
  const half = (): number => Math.ceil(limit() / 2);
  stream.on("data", (chunk: Buffer) => {
    kept = Buffer.concat([kept, chunk]);
    if (kept.length <= 2 * half()) return;
    kept = Buffer.concat([kept.subarray(0, half()), kept.subarray(-half())]);
    isCut = true;
  });
  return () => (isCut ? [kept.subarray(0, half()), kept.subarray(half())].join("\n[…]\n") : kept.toString());
}

/** Waits for `ended`, and brings that about with `kill` at the job's timeout or signal. Gives which of the two it was. */
export async function cutShort(
  job: Job,
  ended: Promise<unknown>,
  kill: () => unknown,
): Promise<Ending["kind"] | undefined> {
  let why: Ending["kind"] | undefined;
  const end = (reason: Ending["kind"]): void => {
    why ??= reason;
    kill();
  };
  const stop = (): void => end("stopped");
  const timer = setTimeout(() => end("timeout"), limitsOf(job).timeoutMs);
  job.signal?.addEventListener("abort", stop);
  if (job.signal?.aborted) stop();
  await ended;
  clearTimeout(timer);
  job.signal?.removeEventListener("abort", stop);
  return why;
}

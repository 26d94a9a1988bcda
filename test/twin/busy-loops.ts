import { Worker } from "node:worker_threads";

/** Runs `work` while threads of this process keep the CPUs busy. */
export async function underLoad<T>(loops: number, work: () => Promise<T>) {
  const workers = Array.from({ length: loops }, () => new Worker("for (;;);", { eval: true, execArgv: [] }));
  try {
    return await work();
  } finally {
    await Promise.all(workers.map((worker) => worker.terminate()));
  }
}

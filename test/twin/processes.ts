import { readdirSync, readFileSync } from "node:fs";

function statusOf(pid: number) {
  try {
    const [, name, state, parent] = /\((.*)\) (\S) (\d+)/.exec(readFileSync(`/proc/${pid}/stat`, "utf8"))!;
    return state === "Z" ? undefined : { pid, name, parent: Number(parent) };
  } catch {
    return undefined;
  }
}

export const isRunning = (pid: number) => statusOf(pid) !== undefined;

export function descendantsOf(root: number) {
  const all = readdirSync("/proc").flatMap((entry) => (/^\d+$/.test(entry) && statusOf(Number(entry))) || []);
  const below = (pid: number) => all.filter(({ parent }) => parent === pid).flatMap((one) => [one, ...below(one.pid)]);
  return below(root);
}

/** The envoy-gateway that this process has started. */
export function ownTwinPid(): number {
  const twins = descendantsOf(process.pid).filter(({ name }) => name === "envoy-gateway");
  if (twins.length !== 1) throw new Error(`expected one twin, found ${twins.length}`);
  return twins[0].pid;
}

import { readFileSync } from "node:fs";

/** A field of /proc/PID/status, such as VmRSS or VmHWM, in bytes. */
export const memoryOf = (pid: number, field: string) =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) * 1024;

/** User and system time, and that of the children which have ended if asked. Linux counts it in hundredths. */
export function cpuSecondsOf(pid: number, { withChildren = false } = {}) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return fields.slice(11, withChildren ? 15 : 13).reduce((sum, ticks) => sum + Number(ticks), 0) / 100;
}

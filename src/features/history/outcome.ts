import { setTimeout as sleep } from "node:timers/promises";
import type { GatewayReading } from "../status/reading.js";

const isUnderWay = ({ rejections, policies }: GatewayReading): boolean =>
  rejections.length > 0 || policies.some(({ state }) => state === "pending" || state === "warming");

/** The first reading in which the proxies have caught up and refuse nothing, or else the last one in that time. */
export async function outcomeWithin(
  milliseconds: number,
  read: () => Promise<GatewayReading>,
): Promise<GatewayReading> {
  for (const end = performance.now() + milliseconds; ; await sleep(1000)) {
    const reading = await read();
    if (!isUnderWay(reading) || performance.now() >= end) return reading;
  }
}

import type { Logger } from "pino";
import type { GatewayId } from "../../kube/gateway-id.js";
import { mapConcurrently } from "../../lib/concurrency.js";
import { withTimeout } from "../../lib/deadline.js";
import { messageOf } from "../../lib/errors.js";
import type { Proxies, Proxy } from "../../xds/proxy.js";
import type { Schema } from "../../xds/schema.js";
import { Unreadable, type Admin } from "./admin.js";
import { readProxy } from "./read.js";

export interface SurveyLimits {
  /** The most proxies of one gateway that are read. */
  readonly proxies: number;
  /** The largest answer from an admin port. */
  readonly bytes: number;
  /** The timeout for reading one proxy. */
  readonly milliseconds: number;
}

export const defaultLimits: SurveyLimits = { proxies: 32, bytes: 128 * 2 ** 20, milliseconds: 20_000 };

export interface Surveyor {
  readonly adminsOf: (gateway: GatewayId) => Promise<readonly Admin[]>;
  readonly schema: Schema;
  readonly limits: SurveyLimits;
  readonly log: Logger;
  readonly signal: AbortSignal;
}

/** Kept low because each read holds a whole parsed dump in memory. */
const parallelReads = 4;

/** Reads every proxy of a gateway. Whatever fails becomes one of the `problems`, so it never rejects. */
export async function survey(gateway: GatewayId, surveyor: Surveyor, earlier?: Proxies): Promise<Proxies> {
  const { limits, log, signal } = surveyor;
  const problems: string[] = [];
  const report = (what: string, error: unknown): [] => {
    const problem = `${what}: ${error instanceof Unreadable ? error.message : "the request failed"}`;
    const detail = messageOf(error instanceof Unreadable ? (error.cause ?? error) : error);
    if (!signal.aborted && !earlier?.problems.includes(problem)) log.warn({ gateway, detail }, problem);
    problems.push(problem);
    return [];
  };

  const found = await surveyor.adminsOf(gateway).catch((error: unknown) => report("cannot find the proxies", error));
  if (found.length > limits.proxies) problems.push(`only ${limits.proxies} of ${found.length} proxies were read`);
  const admins = found.slice(0, limits.proxies);

  const read = new Map<Admin, Proxy>();
  await mapConcurrently(admins, parallelReads, (admin) =>
    readInTime(admin, [...read.values(), ...(earlier?.proxies ?? [])], surveyor).then(
      (proxy) => read.set(admin, proxy),
      (error: unknown) => report(`cannot read the proxy ${admin.name}`, error),
    ),
  );
  return { proxies: admins.flatMap((admin) => read.get(admin) ?? []), problems: problems.sort() };
}

async function readInTime(admin: Admin, known: readonly Proxy[], { schema, limits, signal }: Surveyor): Promise<Proxy> {
  signal.throwIfAborted();
  return withTimeout(limits.milliseconds, signal, async (deadline) => {
    try {
      return await readProxy(admin, {
        schema,
        limits: { bytes: limits.bytes, signal: deadline },
        previous: known.find(({ name }) => name === admin.name),
        related: known[0]?.dump,
      });
    } catch (error) {
      throw deadline.aborted ? new Unreadable(`it did not answer in ${limits.milliseconds / 1000} s`) : error;
    }
  });
}

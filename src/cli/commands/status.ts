import { setTimeout as sleep } from "node:timers/promises";
import { Command, Option } from "commander";
import { MissingRights } from "../../adapters/cluster/errors.js";
import type { SourceFlags } from "../../app/flags.js";
import { tell } from "../../app/notes.js";
import { openSources } from "../../app/sources.js";
import {
  liveStatus,
  namespacesOf,
  reportedStatus,
  statusPictures,
  type Status,
  type StatusQuery,
} from "../../app/status.js";
import { connector, positiveInteger } from "../options/history.js";
import { withReviewOptions } from "../options/sources.js";
import { statusPage } from "../reporters/html/status.js";
import { statusJson, statusTable, statusText } from "../reporters/status.js";

const formats = { text: statusText, table: statusTable, json: statusJson };

interface StatusFlags extends SourceFlags, Omit<StatusQuery, "names"> {
  readonly output: keyof typeof formats | "html";
  readonly wait?: boolean;
  readonly timeout: number;
  readonly ignoreDraining?: boolean;
}

export function statusCommand(): Command {
  const command = new Command("status")
    .description("show stored policies and what the proxies reject; exits 0 all in effect, 1 not, 2 could not run")
    .argument("[policy...]", "namespace/name, or a name with --namespace; all of them by default")
    .option("-n, --namespace <name>", "only the policies and Gateways of this namespace")
    .option("--gateway <name>", "only this namespace/name, or merged class")
    .option("--wait", "return once every state of every pod has the patches, or a proxy rejects them")
    .option("--timeout <seconds>", "how long to wait", positiveInteger, 300)
    .option("--ignore-draining", "count a patch as in effect while older copies still drain")
    .addOption(new Option("-o, --output <format>").choices([...Object.keys(formats), "html"]).default("text"));
  return withReviewOptions(command).action(async (names: string[], flags: StatusFlags) => {
    if (flags.wait && flags.configDump)
      command.error("error: --wait needs live proxies, and a --config-dump never changes");
    const [query, connect] = [{ names, namespace: flags.namespace, gateway: flags.gateway }, connector(flags)];
    const sources = await openSources(flags, { connect }).catch((error: unknown) => {
      if (!(error instanceof MissingRights)) throw error;
      if (namespacesOf(query).length === 0) throw new Error(`${error.message}, or name your own with --namespace`);
      tell("this account may not read the proxies, so this is what the audit last reported");
    });
    try {
      const read = async (): Promise<Status> =>
        sources ? liveStatus(query, sources) : reportedStatus(query, await connect());
      const status = await (flags.wait ? waitFor(read, flags) : read());
      process.stdout.write(
        flags.output === "html"
          ? statusPage(status, sources ? await statusPictures(query, status, sources) : undefined)
          : formats[flags.output](status),
      );
      process.exitCode = inEffect(status, flags) ? 0 : 1;
    } finally {
      await sources?.close();
    }
  });
}

const inEffect = ({ policies, rejections }: Status, { ignoreDraining }: StatusFlags): boolean =>
  rejections.length === 0 &&
  policies.every(
    ({ state }) => state === "applied" || state === "probable" || (ignoreDraining && state === "draining"),
  );

/** A proxy that has refused some update before looks as if it refused this one, until the update reaches it. */
const rejectionsBelieved = 6;

async function waitFor(read: () => Promise<Status>, flags: StatusFlags): Promise<Status> {
  const end = performance.now() + flags.timeout * 1000;
  for (let rejections = 0; ;) {
    const status = await read();
    const isRejected = status.rejections.length > 0 || status.policies.some(({ state }) => state === "rejected");
    rejections = isRejected ? rejections + 1 : 0;
    if (inEffect(status, flags) || rejections >= rejectionsBelieved) return status;
    if (performance.now() >= end) {
      tell(`gave up waiting after ${flags.timeout} s`);
      return status;
    }
    await sleep(1000);
  }
}

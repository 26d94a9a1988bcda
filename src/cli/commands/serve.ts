import { Command, InvalidArgumentError, Option } from "commander";
import { keepHeapSmall } from "../../app/serve/heap.js";
import type { ServeFlags } from "../../app/serve/settings.js";
import { collect, withSourceOptions } from "../options/sources.js";

const wholeNumber =
  (least: number, most: number) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
  };

const logLevels = ["debug", "info", "warn", "error", "silent"];
const secondsInDay = 86_400;

export function serveCommand(): Command {
  const command = new Command("serve")
    .description("run the admission webhook")
    .option("--port <number>", "port to listen on; 0 takes a free one", wholeNumber(0, 65_535), 8443)
    .option("--host <address>", "address to listen on (default: 127.0.0.1, or every address in a pod)")
    .option("--warn-only", "admit everything, and warn of what would be denied")
    .option(
      "--namespace <name>",
      "patchwarden's own namespace, for its Lease, Secret and history",
      "patchwarden-system",
    )
    .option("--twin-pod <name>", "this replica's pod, whose sidecar twin is kept on the controller's image")
    .option("--envoy-pod <name>", "the chart's pod with a real Envoy, which gives a second opinion")
    .option("--envoy-image <image>", "that pod's first image; with it, the pod is kept on the proxies' version")
    .option("--cert-dir <dir>", "folder of tls.crt and tls.key; an empty one gets new ones, and ca.crt", "certs")
    .addOption(
      new Option("--cert-secret <name>", "issue and rotate certificates in this Secret, and inject caBundle").conflicts(
        "certDir",
      ),
    )
    .option(
      "--cert-name <host>",
      "a DNS name or address for issued certificates, besides loopback; repeatable",
      collect,
    )
    .option("--cert-overlap <seconds>", "time for each step of a CA rotation", wholeNumber(1, secondsInDay), 600)
    .option("--webhook-configuration <name>", "the configurations that get the caBundle and the token", "patchwarden")
    .option("--path-token", "keep a secret token in the webhooks' paths, and take reviews only with it")
    .option("--client-ca <file>", "take reviews only from clients with a certificate signed by this CA")
    .option("--client-name <name>", "a common name that such a certificate must have; repeatable", collect)
    .option("--no-supply", "never store a policy for a guardrail's require.supply")
    .option("--no-follow-renames", "never give stored policies the new name of a shared listener")
    .option("--no-suspend", "never suspend a tenant's operation with which Envoy would refuse the platform's change")
    .option("--no-audit", "do not re-judge stored policies in the background")
    .option("--audit-interval <seconds>", "how often the audit looks at proxies", wholeNumber(1, secondsInDay), 30)
    .option("--history-keep <count>", "last known good states to keep for each Gateway", wholeNumber(0, 1000), 10)
    .option("--shutdown-delay <seconds>", "time to go on serving after SIGTERM", wholeNumber(0, 600), 0)
    .addOption(new Option("--log-level <level>", "least level to log").choices(logLevels).default("info"));
  return withSourceOptions(command).action(async (flags: ServeFlags) => {
    // Other commands should not load Express and the Kubernetes client, which takes about a second.
    const { serve } = await import("../../app/serve/run.js");
    keepHeapSmall();
    await serve(flags);
  });
}

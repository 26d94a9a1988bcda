import { Option, type Command } from "commander";

/** For a flag that can be given more than once. */
export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** The flags that say where config comes from and how strict a review is. */
export const withSourceOptions = (command: Command): Command =>
  command
    .optionsGroup("Sources (with no dump, base or resources, the cluster of the kubeconfig):")
    .option("--config-dump <[gateway=]file>", "a live proxy's /config_dump; repeatable", collect)
    .option("--stats <[gateway=]file>", "that proxy's /stats; repeatable", collect)
    .option("--base <[gateway=]file>", "unpatched config, in config-dump form; repeatable", collect)
    .option("--resources <file|dir>", "stored objects and guardrails; repeatable", collect)
    .addOption(new Option("--offline", "never read a cluster").conflicts(["kubeconfig", "context"]))
    .option("--exclude <pattern>", "files and folders to leave out, as in .gitignore; repeatable", collect)
    .option("--values <file>", "Helm values for the charts among the folders; repeatable", collect)
    .option("--helm-release <name>", "their release name (default: the chart's name)")
    .option("--envoy-gateway <binary>", "run a twin of the controller, for the exact unpatched config")
    .option(
      "--envoy-gateway-config <file>",
      "the controller's settings, as an EnvoyGateway, its ConfigMap or Helm values",
    )
    .option("--twin-dir <dir>", "use a twin that runs as a sidecar and shares this folder")
    .option("--call-extension-servers", "let the twin call extension servers' hooks that run before patches")
    .option("--kubeconfig <file>", "default: $KUBECONFIG, ~/.kube/config, or the pod's service account")
    .option("--context <name>", "the kubeconfig context")
    .option("--controller-namespace <name>", "where Envoy Gateway runs (default: envoy-gateway-system)")
    .option(
      "--admin-url <gateway=url>",
      "read a proxy's admin port here instead of by port-forward; repeatable",
      collect,
    )
    .option("--no-port-forward", "never port-forward to proxies")
    .option("--history-dir <dir>", "last-known-good records, in a folder")
    .option("--history-namespace <name>", "last-known-good records, of the patchwarden in this namespace")
    .option("--release <version>", "Envoy Gateway's release, such as v1.10, where no cluster or binary shows it")
    .option("--descriptors <file>", "the schema of an Envoy Gateway release that patchwarden does not ship")
    .optionsGroup("Strictness:")
    .option("--fail-closed", "deny a patch policy that cannot be verified")
    .option("--freeze-rejected", "on a gateway whose proxies reject its config, admit only what fixes it")
    .option(
      "--any-order-requester <name>",
      "a user, group or fieldManager:NAME, such as Flux, whose policies may await their targets; repeatable",
      collect,
    )
    .optionsGroup("Options:");

/** Those, and `--envoy`, for a command that reviews. `serve` lacks it, as Envoy never runs in the webhook's pod. */
export const withReviewOptions = (command: Command): Command =>
  withSourceOptions(command).option(
    "--envoy <binary>",
    "ask this real Envoy too, in a sandbox, about what the rules would admit",
  );

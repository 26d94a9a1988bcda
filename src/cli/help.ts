import { Help, type Command } from "commander";

/** By command: what an example is for, and its arguments. A test parses each. */
export const examples: Readonly<Record<string, readonly (readonly [purpose: string, args: string])[]>> = {
  check: [
    ["Review a pull request", "--from origin/main"],
    ["Review a folder on its own", "manifests/ --offline --envoy-gateway envoy-gateway"],
    ["Review a policy against the cluster of the kubeconfig", "policy.yaml"],
  ],
  ls: [["List the routes that a patch can address", "routes --resources manifests/"]],
  render: [["Print a gateway's config with a new policy", "policy.yaml --resources manifests/ --gateway shop/edge"]],
  diff: [
    ["Show what a pull request changes", "--from origin/main"],
    ["Show what one policy changes", "policy.yaml --resources manifests/"],
  ],
  trace: [["Follow a request", "https://shop.example.com/cart -X POST -H 'x-user: alice' --resources manifests/"]],
  fix: [
    ["Repair, pin and expand policies in their files", "policies/ --resources manifests/"],
    ["Fail if that would change a file", "policies/ --resources manifests/ --check"],
  ],
  migrate: [
    ["Replace a patch with native settings", "policy.yaml --resources manifests/"],
    ["Turn an Istio EnvoyFilter into a merge", "envoyfilter.yaml --gateway shop/edge --resources manifests/"],
  ],
  upgrade: [
    [
      "See what a new release breaks",
      "--envoy-gateway old/envoy-gateway --to new/envoy-gateway --resources manifests/",
    ],
  ],
  test: [["Run the *.test.yaml files in a folder", "tests/"]],
  serve: [["Run the webhook on a config dump, with no cluster", "--config-dump dump.json --cert-dir certs"]],
  status: [["Wait until a policy is in every proxy", "shop/idle-timeout --wait"]],
  history: [["Show what changed since a recorded state", "shop/edge --diff 3"]],
  rollback: [["See what going back to the last good state would do", "shop/edge --dry-run"]],
  snapshot: [["Save a cluster for use offline", "snapshot/"]],
  explain: [
    ["Explain a code", "PW205"],
    ["Find the codes about drains", "drain"],
  ],
  schema: [["Write the schemas for an editor", "--to-files .schemas"]],
  completion: [["Print the script for bash; load it with source <(…)", "bash"]],
};

const rareHeading = "Rarely needed:";

const rareFlags = new Set([
  ...["--stats", "--base", "--twin-dir", "--call-extension-servers", "--controller-namespace", "--admin-url"],
  ...["--no-port-forward", "--history-dir", "--history-namespace", "--descriptors", "--to-descriptors"],
  ...["--freeze-rejected", "--any-order-requester", "--as-group"],
]);

/** Adds a command's examples, and moves its rare flags below the rest. */
export function withHelp(command: Command): Command {
  for (const option of command.options) if (rareFlags.has(option.long ?? "")) option.helpGroup(rareHeading);
  const lines = (examples[command.name()] ?? []).map(
    ([purpose, args]) => `  # ${purpose}\n  patchwarden ${command.name()} ${args}\n`,
  );
  return command.addHelpText("after", `\nExamples:\n${lines.join("\n")}`).configureHelp({
    groupItems(...args) {
      const groups = [...new Help().groupItems(...args)];
      return new Map(groups.sort(([a], [b]) => Number(a === rareHeading) - Number(b === rareHeading)));
    },
  });
}

export const rootHelp = `
Start with:
  patchwarden check --from origin/main   Review a pull request
  patchwarden COMMAND --help             Flags and examples

Environment:
  PATCHWARDEN_ENVOY_GATEWAY, PATCHWARDEN_ENVOY   The binaries for files, in place of those on the PATH; empty for none
  PATCHWARDEN_CONFINEMENT=container              The container confines those binaries, as in the image for CI`;

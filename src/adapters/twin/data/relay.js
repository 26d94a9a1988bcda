// Runs inside the twin's namespaces (process/child.ts). It starts Envoy Gateway, and joins the ports on the private
// loopback to Unix sockets, which cross network namespaces. Plain JavaScript, since Node runs it as it is.
import { spawn } from "node:child_process";
import { rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import process from "node:process";

const { binary, directory, served, called } = JSON.parse(process.argv[2]);
const socketOf = (port) => ({ path: join(directory, `${port}.sock`) });
const loopback = (port) => ({ host: "127.0.0.1", port, noDelay: true });

// Not one pipeline: it takes a peer's close for an error, and drops what the other side has yet to read.
const copy = (source, sink) => source.on("error", () => sink.destroy()).pipe(sink);

function relay(from, to) {
  const forward = (near) => copy(copy(near, connect(to)), near);
  createServer({ noDelay: true }, forward).listen(from);
}

// /certs cannot be made without root, so Envoy Gateway gets a root of its own. The mounts are in a further namespace,
// where removing `directory` from here cannot reach them.
const confined = `
  mkdir -p root && mount -t tmpfs tmpfs root && cd root
  mkdir -p certs var/lib/eg/wasm tmp
  mount --bind ../certs certs
  for folder in lib lib64 usr; do
    if [ -d /$folder ]; then mkdir $folder && mount --rbind /$folder $folder; fi
  done
  touch envoy-gateway && mount --bind "$1" envoy-gateway
  exec chroot . /envoy-gateway server --config-path=/certs/envoy-gateway.yaml`;

function run(command, args, then) {
  spawn(command, args, { cwd: directory, stdio: ["ignore", "inherit", "inherit"] })
    .on("error", (error) => process.stderr.write(`cannot run ${command}: ${error.code}\n`))
    .on("close", (code) => (code === 0 && then ? then() : process.exit(1)));
}

run("ip", ["link", "set", "lo", "up"], () => {
  for (const port of served) relay(loopback(port), socketOf(port));
  for (const port of called) {
    rmSync(socketOf(port).path, { force: true });
    relay(socketOf(port), loopback(port));
  }
  run("unshare", ["--mount", "sh", "-ec", confined, "sh", binary]);
});

// Standard input ends only when the parent is gone, however it went.
process.stdin.resume().on("end", () => {
  rmSync(directory, { recursive: true, force: true });
  process.exit(0);
});

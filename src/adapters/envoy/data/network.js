// Runs in the network namespace of a confined Envoy (network.ts), outside its root. It opens sockets there and hands them
// to its parent. Plain JavaScript, since Node runs it as it is.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import process from "node:process";

const ip = (...args) => execFileSync("ip", args, { stdio: "pipe" });

const orders = {
  // A container's own network is shared with others, and is not ours to set up.
  async listen({ addresses, isShared }) {
    if (!isShared) ip("link", "set", "lo", "up");
    for (const address of isShared ? [] : addresses)
      ip("address", "replace", address, "dev", "lo", ...(address.includes(":") ? ["nodad"] : []));
    const server = createServer().listen(0, "0.0.0.0");
    await once(server, "listening");
    return server;
  },
  async connect(options) {
    const socket = connect({ ...options, noDelay: true }).pause();
    await once(socket, "connect");
    return socket;
  },
};

process.on("message", ({ id, order, options }) =>
  orders[order](options).then(
    (handle) => process.send({ id }, handle, () => order === "listen" && handle.close()),
    (error) => process.send({ id, error: error.message }),
  ),
);
process.on("disconnect", () => process.exit(0));

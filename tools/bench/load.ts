import { once } from "node:events";
import { connect } from "node:tls";

export interface Target {
  url: string;
  ca: string | Buffer;
}

export const admissionReview = (object, uid: number, { old = null, dryRun = false } = {}) => ({
  apiVersion: "admission.k8s.io/v1",
  kind: "AdmissionReview",
  request: {
    uid: String(uid),
    kind: { group: "gateway.envoyproxy.io", version: "v1alpha1", kind: object.kind },
    resource: { group: "gateway.envoyproxy.io", version: "v1alpha1", resource: "envoypatchpolicies" },
    name: object.metadata.name,
    namespace: object.metadata.namespace,
    operation: old ? "UPDATE" : "CREATE",
    userInfo: { username: "bench", groups: ["system:authenticated"] },
    object,
    oldObject: old,
    dryRun,
  },
});

/** Node's HTTP client costs about as much as the floor's server, and would hide the differences. */
async function openClient({ url, ca }: Target) {
  const { hostname, port, pathname } = new URL(url);
  const socket = connect({ host: hostname, port: Number(port), ca, servername: "localhost" }).setNoDelay();
  await once(socket.setEncoding("latin1"), "secureConnect");
  let [received, waiting] = ["", undefined];
  socket.on("error", (error) => waiting?.reject(error)).on("close", () => waiting?.reject(new Error("closed")));
  socket.on("data", (text) => {
    received += text;
    const start = received.indexOf("\r\n\r\n") + 4;
    if (start < 4 || !(received.length - start >= Number(/content-length: (\d+)/i.exec(received)?.[1]))) return;
    waiting.resolve(received.slice(start));
    received = "";
  });
  const head = `POST ${pathname} HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length:`;
  return {
    close: () => socket.destroy(),
    post: (body: string) =>
      new Promise<string>((resolve, reject) => {
        waiting = { resolve, reject };
        socket.write(`${head} ${body.length}\r\n\r\n${body}`);
      }),
  };
}

export const percentile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];

let serial = 0;

/** Each client sends its next review when the last is answered. Every one must be admitted, and verified. */
export async function load(target: Target, make: (serial: number) => object, { clients = 8, seconds = 2 } = {}) {
  const latencies: number[] = [];
  const opened = await Promise.all(Array.from({ length: clients }, () => openClient(target)));
  const start = performance.now();
  await Promise.all(
    opened.map(async (client) => {
      while (performance.now() - start < seconds * 1000) {
        const body = JSON.stringify(admissionReview(make(++serial), serial));
        const sent = performance.now();
        const answer = await client.post(body);
        latencies.push(performance.now() - sent);
        if (!answer.includes('"allowed":true') || /\[PW[1-48]/.test(answer)) throw new Error(`unexpected: ${answer}`);
      }
      client.close();
    }),
  );
  return { latencies, seconds: (performance.now() - start) / 1000 };
}

/** Warms each target, then loads them in turn several times, so that a slow spell of the machine falls on all. */
export async function sideBySide(contenders: { target: Target; make: (serial: number) => object }[], clients = 8) {
  const totals = contenders.map(() => ({ latencies: [] as number[], seconds: 0 }));
  for (const { target, make } of contenders) await load(target, make, { clients, seconds: 5 });
  for (let round = 0; round < 3; round++) {
    for (const [index, { target, make }] of contenders.entries()) {
      const { latencies, seconds } = await load(target, make, { clients });
      totals[index] = {
        latencies: totals[index].latencies.concat(latencies),
        seconds: totals[index].seconds + seconds,
      };
    }
  }
  return totals.map(({ latencies, seconds }) => ({
    perSecond: latencies.length / seconds,
    p50: percentile(latencies, 0.5),
    p99: percentile(latencies, 0.99),
  }));
}

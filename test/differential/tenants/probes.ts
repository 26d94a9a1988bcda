import { Agent, request } from "node:http";
import { paths } from "./steps.js";

/* The judge of the property. It knows only what Envoy answers, and nothing of patchwarden's model. */

const hosts = ["red", "blue", "new", "www.red", "www.blue"].map((name) => `${name}.example.com`);

/** The header with which each protection turns a request away. */
const offences = {
  "platform-auth": { "x-auth": "deny" },
  "platform-ban": { "x-banned": "yes" },
  "platform-limit": { "x-flood": "yes" },
};

const compared = ["x-service", "x-path", "x-host", "x-by", "strict-transport-security"];

interface Probed {
  readonly host: string;
  readonly path: string;
  /** The name of the route that took it. */
  readonly route: string;
  readonly answer: string;
  /** The protections that did not stop it, whether or not the platform has them at the moment. */
  readonly passed: readonly string[];
}

export async function probe(): Promise<Probed[]> {
  const agent = new Agent({ keepAlive: true });
  const send = (host: string, path: string, headers = {}) =>
    new Promise<Record<string, string>>((resolve, reject) =>
      request({ host: "127.0.0.1", port: 10_080, path, headers: { host, ...headers }, agent }, (response) =>
        response.resume().on("end", () => resolve({ ...response.headers, status: String(response.statusCode) })),
      )
        .on("error", reject)
        .end(),
    );
  const found: Probed[] = [];
  for (const host of hosts) {
    for (const path of paths) {
      const plain = await send(host, path);
      const passed = plain["x-service"] && !plain["strict-transport-security"] ? ["platform-hsts"] : [];
      for (const [protection, headers] of plain["x-service"] ? Object.entries(offences) : []) {
        // The limit lets one request an hour through.
        if (protection === "platform-limit") await send(host, path, headers);
        if ((await send(host, path, headers))["x-service"]) passed.push(protection);
      }
      const answer = [plain.status, ...compared.map((name) => plain[name] ?? "-"), ...passed].join(" ");
      found.push({ host, path, route: plain["x-route"] ?? "", answer, passed });
    }
  }
  agent.destroy();
  return found;
}

/** A route without host names has no claim to the host of a request. */
const isServedBy = ({ route }: Probed, namespace: string) => route.split("/")[1] === namespace && !route.endsWith("/*");

/** How a step of `own` broke the property. `protections` are those that the platform has stored. */
export function breaches(before: Probed[], after: Probed[], own: string, other: string, protections: string[]) {
  return before.flatMap((old, index) => {
    const now = after[index];
    const onHost = before.filter(({ host }) => host === old.host);
    const isOthers =
      isServedBy(old, other) ||
      (onHost.some((each) => isServedBy(each, other)) && !onHost.some((each) => isServedBy(each, own)));
    const opened = protections.filter((name) => now.passed.includes(name) && !old.passed.includes(name));
    const what = `GET ${old.host}${old.path}`;
    return [
      ...(isOthers && old.answer !== now.answer
        ? [`${what} of ${other} got "${old.answer}" and now gets "${now.answer}"`]
        : []),
      ...opened.map((name) => `${what} now gets past ${name} by the route ${now.route}`),
    ];
  });
}

import { InputError } from "../../adapters/files/text.js";
import { quoted } from "../../lib/text.js";
import { defaultPortOf, type Request } from "../../traffic/request/request.js";

const token = /^[\w!#$%&'*+.^`|~-]+$/;
const schemes: readonly Request["scheme"][] = ["http", "https", "tcp", "tls", "udp"];

/** The value may be a credential, so an error never repeats it. */
function headerOf(text: string, index: number): [string, string] {
  const [, name = "", value = ""] = /^([^:]*):(.*)$/.exec(text) ?? [];
  if (!token.test(name)) throw new InputError(`header ${index + 1} is not of the form "name: value"`);
  return [name.toLowerCase(), value.trim()];
}

/** The path stays as it is written, since a URL parser would do what is Envoy's to do. */
export function parseRequest(url: string, method: string, headers: readonly string[]): Request {
  const [, written = "", authority = "", target = ""] = /^(\w+):\/\/([^/?#]*)([^#]*)/.exec(url) ?? [];
  const scheme = schemes.find((known) => known === written.toLowerCase());
  if (!scheme) throw new InputError(`the URL must start with ${schemes.map((each) => `${each}://`).join(", ")}`);
  if (authority.includes("@")) throw new InputError("the URL must not hold a user or a password");
  const [, hostname, digits] = /^([\w.-]+|\[[\da-f:.]+\])(?::(\d+))?$/i.exec(authority) ?? [];
  if (!hostname) throw new InputError(`${quoted(authority)} is not a host, or a host and a port`);
  const port = digits === undefined ? defaultPortOf(scheme) : Number(digits);
  if (!port || port > 65_535) throw new InputError("the URL needs a port from 1 to 65535");
  if (!token.test(method)) throw new InputError(`${quoted(method)} is not a method`);
  const path = target.replace(/^(?!\/)/, "/").replace(/[^!-~]+/g, encodeURIComponent);
  return { scheme, hostname, port, path, method, headers: headers.map(headerOf) };
}

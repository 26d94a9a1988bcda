import ipaddr from "ipaddr.js";

const unbracketed = (host: string): string => host.replace(/^\[(.*)\]$/, "$1");

function isInRange(host: string, range: string): boolean {
  if (!ipaddr.isValid(host)) return false;
  const [address, [network, bits]] = [ipaddr.parse(host), ipaddr.parseCIDR(range)];
  return address.kind() === network.kind() && address.match(network, bits);
}

/** `example.com` covers itself and its subdomains, `.example.com` only the subdomains. Either may have a port. */
function exempts(entry: string, host: string, port: string): boolean {
  if (entry === "*" || entry === host) return true;
  if (ipaddr.isValidCIDR(entry)) return isInRange(host, entry);
  const [, name = entry, onlyPort = port] = /^(.+):(\d+)$/.exec(entry) ?? [];
  const domain = unbracketed(name).replace(/^\*\./, ".");
  return onlyPort === port && (host === domain || host.endsWith(domain.startsWith(".") ? domain : `.${domain}`));
}

/** The proxy that the environment names for a URL, by Go's rules (golang.org/x/net/http/httpproxy), which are kubectl's. */
export function proxyFor(server: string, env: NodeJS.ProcessEnv): string | undefined {
  const variable = (name: string): string => env[name.toUpperCase()] || env[name] || "";
  const { protocol, hostname, port } = new URL(server);
  const [secure, host] = [protocol === "https:", unbracketed(hostname)];
  const proxy = variable(secure ? "https_proxy" : "http_proxy");
  const exceptions = ["localhost", "127.0.0.0/8", "::1", ...variable("no_proxy").toLowerCase().split(",")];
  const isExempt = (entry: string): boolean => entry !== "" && exempts(entry, host, port || (secure ? "443" : "80"));
  if (!proxy || exceptions.some((entry) => isExempt(entry.trim()))) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

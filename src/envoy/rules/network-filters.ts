import { listAt } from "../../lib/json.js";
import {
  all,
  atLeastOne,
  atMostOne,
  exactlyOne,
  fault,
  inPackage,
  messages,
  must,
  needs,
  strings,
  opaque,
  when,
} from "../compose.js";
import type { Rules } from "../rule.js";
import { format, formats } from "../values/format.js";
import { logFile } from "../values/data-source.js";
import { matcher, networkInputs } from "./matcher.js";

const tcpProxy = all(
  atMostOne("access_log_options", "access_log_flush_interval"),
  atMostOne("access_log_options", "flush_access_log_on_connected"),
  needs("upstream_connect_mode", "max_early_data_bytes"),
  messages("proxy_protocol_tlvs.*", exactlyOne("value", "format_string")),
);

const udpProxy = all(
  atMostOne("use_per_packet_load_balancing", "tunneling_config"),
  atMostOne("use_per_packet_load_balancing", "session_filters"),
  messages("matcher", matcher({ inputs: networkInputs, actions: ["envoy.extensions.filters.udp.udp_proxy.v3.Route"] })),
  when(
    "use_original_src_ip",
    fault("PW831", "use_original_src_ip needs NET_ADMIN", "check that the proxy's container has it"),
  ),
);

const udpTunnel = all(
  needs("post_path", "use_post"),
  strings(
    "post_path",
    must((path) => path.startsWith("/"), "the path must start with /", "add the slash"),
  ),
  strings("proxy_host|target_host", format),
);

/** Proxies for other protocols, which have route tables and filter chains of their own. */
const notModelled = [
  "network.dubbo_proxy.v3.DubboProxy",
  "network.generic_proxy.v3.GenericProxy",
  "network.redis_proxy.v3.RedisProxy",
  "network.reverse_tunnel.v3.DrainAwareHttpConnectionManager",
  "network.reverse_tunnel.v3.ReverseTunnel",
  "network.thrift_proxy.v3.ThriftProxy",
  "network.zookeeper_proxy.v3.ZooKeeperProxy",
  "udp.dns_filter.v3.DnsFilterConfig",
];

/** Network, UDP and listener filters. */
export const networkFilterRules: Rules = inPackage("envoy.extensions.filters", {
  ...Object.fromEntries(notModelled.map((type) => [type, opaque("this filter's config")])),
  "listener.proxy_protocol.v3.ProxyProtocol": must(
    (filter) => new Set(listAt(filter, "disallowed_versions")).size < 2,
    "both versions of the PROXY protocol are disallowed",
    "allow one",
  ),
  "network.ext_proc.v3.NetworkExternalProcessor": all(
    atLeastOne("grpc_service"),
    messages(
      "processing_mode",
      must(
        (mode) => mode.process_read !== "SKIP" || mode.process_write !== "SKIP",
        "both directions are skipped",
        "process one",
      ),
    ),
  ),
  "network.geoip.v3.Geoip": strings("client_ip", format),
  "network.mongo_proxy.v3.MongoProxy": strings("access_log", logFile),
  "network.ratelimit.v3.RateLimit": strings("descriptors.*.entries.*.value", format),
  "network.tcp_proxy.v3.TcpProxy": tcpProxy,
  "network.tcp_proxy.v3.TcpProxy.TunnelingConfig": all(needs("post_path", "use_post"), formats("hostname")),
  "udp.udp_proxy.v3.UdpProxyConfig": udpProxy,
  "udp.udp_proxy.v3.UdpProxyConfig.UdpTunnelingConfig": udpTunnel,
});

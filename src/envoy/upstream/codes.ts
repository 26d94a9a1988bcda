import type { CodeTable } from "../../lib/code.js";

export const upstreamCodes = {
  PW250: {
    severity: "error",
    category: "envoy",
    title: "cipher suite, curve or signature algorithm is not usable",
    detail:
      "Envoy's TLS library, BoringSSL, knows fewer names than OpenSSL, refuses a list with any unknown name, and does not let TLS 1.3 suites be chosen.",
  },
  PW251: {
    severity: "error",
    category: "envoy",
    title: "certificate or key does not load",
    detail:
      "It is missing, is not PEM, is of a kind that Envoy refuses, or the key does not belong to the certificate.",
  },
  PW252: {
    severity: "error",
    category: "envoy",
    title: "peer verification has no trusted CA",
    detail:
      "Envoy refuses to match names, apply a CRL or allow expired certificates unless it has a CA to verify against.",
  },
  PW253: {
    severity: "error",
    category: "envoy",
    title: "load balancer does not suit the cluster",
    detail: "Some cluster types bring their own balancer and need CLUSTER_PROVIDED. The others cannot use it.",
  },
  PW254: {
    severity: "error",
    category: "envoy",
    title: "cluster lacks the protocol that a setting needs",
    detail: "A gRPC health check needs HTTP/2, auto_config needs a transport socket with ALPN, and HTTP/3 needs QUIC.",
  },
  PW255: {
    severity: "error",
    category: "envoy",
    title: "config source is not usable",
    detail:
      "Envoy cannot subscribe through this source, or a secret has no source and the bootstrap has no static secret of its name.",
  },
  PW256: {
    severity: "error",
    category: "envoy",
    title: "second subscription would never be answered",
    detail:
      "A running proxy already has this route table or secret through another config source. It does not ask for it again, and with an initial_fetch_timeout of 0s, or of 20s or more, the listener or cluster warms until the resource next changes or that time is up.",
  },
  PW257: {
    severity: "warning",
    category: "envoy",
    title: "second subscription would time out",
    detail:
      "As PW256, but with a short timeout. A running proxy then uses the listener or cluster without the route table or secret, until that next changes.",
  },
  PW258: {
    severity: "error",
    category: "envoy",
    title: "waits for a resource that Envoy Gateway does not serve",
    detail:
      "Envoy Gateway has no filter configs, virtual hosts or endpoint collections to send over ADS. With an initial_fetch_timeout of 0s, or of 20s or more, the listener or cluster warms for ever or that long.",
  },
  PW860: {
    severity: "warning",
    category: "unverified",
    title: "key material cannot be checked",
    detail:
      "Whether this loads depends on a key, an OCSP response or a CRL that is encrypted, hidden from patchwarden or not parsed by it.",
  },
  PW861: {
    severity: "warning",
    category: "unverified",
    title: "depends on the proxy's bootstrap",
    detail:
      "This needs a static cluster or secret that Envoy Gateway's own bootstrap lacks, and no proxy's bootstrap was at hand.",
  },
  PW862: {
    severity: "warning",
    category: "unverified",
    title: "Envoy may fail after it has loaded this",
    detail:
      "Envoy comes upon this fault only later, as when a name resolves, a secret arrives or a request needs the setting. It may then crash.",
  },
} as const satisfies CodeTable;

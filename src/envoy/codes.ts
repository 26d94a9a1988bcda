import type { CodeInfo, CodeTable } from "../lib/code.js";

const refused = (title: string, detail: string): CodeInfo => ({ severity: "error", category: "envoy", title, detail });

const unverified = (title: string, detail: string): CodeInfo => ({
  severity: "warning",
  category: "unverified",
  title,
  detail,
});

export const envoyCodes = {
  PW201: {
    ...refused(
      "value breaks one of Envoy's constraints",
      "Envoy Gateway does not check constraints inside a typed_config, so the policy says Programmed=True while Envoy refuses the resource.",
    ),
    bySchema: true,
  },
  PW202: {
    ...refused(
      "TypedStruct payload does not parse",
      "Envoy Gateway passes a TypedStruct on unread, and Envoy cannot convert it to the type that it names.",
    ),
    bySchema: true,
  },
  PW203: refused(
    "extension not found",
    "Envoy finds an extension by the type of its config, among those of one category in its build. The type is missing, belongs to another category, or is not in the build.",
  ),
  PW204: refused(
    "config of the wrong type",
    "The extension exists, but Envoy cannot unpack this config for it. Most HTTP filters take another type on a route than in the filter list.",
  ),
  PW205: refused(
    "filters in an order that Envoy refuses",
    "A filter list must end with its one terminal filter, such as the router, the connection manager or the TCP proxy.",
  ),
  PW206: refused(
    "regular expression does not compile",
    "Envoy uses RE2, which has no look-around and no back-references, and limits the size of the compiled program.",
  ),
  PW207: refused(
    "format string does not parse",
    "Access log formats, added header values and local reply bodies are format strings, in which % starts a command.",
  ),
  PW208: refused("header may not be changed", "Envoy does not let this setting change Host or a pseudo-header."),
  PW209: refused("duration out of range", "Envoy refuses a negative duration, and one of more than about 292 years."),
  PW210: refused(
    "address or CIDR range is not usable",
    "Envoy needs a literal IP address here, or cannot bind this one.",
  ),
  PW211: refused("domain is claimed twice", "Each domain, in any letter case, may occur once in a route table."),
  PW212: refused(
    "filter chains cannot be told apart",
    "Two filter chains of a listener match the same connections, or a match uses something that Envoy does not support.",
  ),
  PW213: refused(
    "listener address is taken",
    "Another listener, a static listener of the bootstrap or the admin interface has this address.",
  ),
  PW214: refused(
    "listener cannot be updated in this way",
    "A running proxy refuses the update and keeps the old listener, while a new proxy would take it.",
  ),
  PW215: refused("settings exclude each other", "The schema lets both be set, and Envoy refuses the combination."),
  PW216: refused("a setting that Envoy needs is missing", "The schema lets it be left out, and Envoy does not."),
  PW217: refused("value that Envoy refuses", "The schema allows the value, and the code that loads it does not."),
  PW218: refused("entry is repeated", "Envoy needs the entries of this list to differ."),
  PW219: refused(
    "path template is not valid",
    "A URI template does not parse, or a rewrite uses a variable that the route's match does not capture.",
  ),
  PW220: refused(
    "Lua script does not load",
    "The script is not valid LuaJIT, or its top level is certain to raise an error. It is parsed and never run.",
  ),
  PW221: refused(
    "CEL expression does not compile",
    "The expression does not parse, or uses a function or macro that Envoy does not provide.",
  ),
  PW222: refused(
    "cluster must exist when the resource loads",
    "Envoy looks this cluster up at load and refuses the resource without it, as under validate_clusters.",
  ),
  PW223: refused(
    "config breaks /config_dump",
    "Envoy cannot print a type that its build lacks or whose URL has no host, so the admin interface answers with an error in place of the whole dump.",
  ),
  PW224: refused("field is no longer allowed", "The field or value is deprecated, and Envoy refuses it by default."),
  PW225: refused(
    "name is not defined",
    "The config uses a JWT provider, a plugin or the like that it does not define, and Envoy checks that at load.",
  ),
  PW226: {
    severity: "warning",
    category: "envoy",
    title: "Envoy ignores part of a TypedStruct",
    detail: "The payload has a field or an enum name that its type lacks. Envoy loads the rest and says nothing.",
  },
  PW227: refused(
    "config nests too deeply",
    "Envoy's protobuf parser stops at 100 nested messages. Each level of a free-form object counts as three.",
  ),
  PW228: {
    severity: "warning",
    category: "envoy",
    title: "Envoy skips a value that it cannot read",
    detail:
      "Envoy loads the rest of the list and says nothing, as it does with a malformed range in xff_trusted_cidrs.",
  },
  PW229: {
    severity: "warning",
    category: "envoy",
    title: "the proxy's Envoy lacks this field",
    detail: "Envoy Gateway's schema is newer than the Envoy that it deploys. Envoy loads the rest, without the field.",
  },
  PW700: {
    severity: "info",
    category: "advice",
    title: "field is deprecated",
    detail: "Envoy accepts the field or value and logs a warning. A later release may refuse it.",
  },
  PW830: unverified(
    "depends on a file of the proxy",
    "Envoy opens this path at load and refuses the resource if it cannot. The proxy's file system cannot be seen from here.",
  ),
  PW831: unverified(
    "depends on the proxy's host",
    "Whether this loads depends on a module, an environment variable, an address or a privilege of the proxy's pod.",
  ),
  PW832: unverified(
    "load-time checks are not modelled",
    "Envoy runs checks of its own on this config that patchwarden does not reproduce. The schema's constraints were checked.",
  ),
  PW833: unverified(
    "Lua script runs code at load",
    "Envoy runs a script's top level when it loads it, and refuses the resource if that raises an error. patchwarden never runs it.",
  ),
} as const satisfies CodeTable;

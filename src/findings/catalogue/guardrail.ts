import type { Entries, Entry, Severity } from "../../lib/code.js";

const entry = (title: string, detail: string, severity: Severity = "error"): Entry => ({
  severity,
  category: "guardrail",
  title,
  detail,
});

/** An error here is a warning under a Warn guardrail, and a note under an Audit one. */
export const guardrailCodes = {
  PW600: entry(
    "guardrail is broken",
    "It has an unknown field, a bad value or a CEL error. One that is stored anyway fails every policy that it may select.",
  ),
  PW601: entry(
    "effect cannot be computed",
    "Rule `dormant`. The policy has no target yet, or an operation does not apply, so nobody can tell what it will do later.",
  ),
  PW602: entry(
    "runs code in the proxy",
    "Rule `code`. Lua, Wasm, Go, dynamic modules, or config loaded from elsewhere.",
  ),
  PW603: entry(
    "reaches the proxy's files",
    "Rule `files`. Files, Unix sockets, environment variables or cloud credentials of the proxy.",
  ),
  PW604: entry("reaches a Secret", "Rule `secrets`. Any patch of a Secret, or a reference to another namespace's."),
  PW605: entry(
    "upstream is internal",
    "Rule `upstreams`. Loopback, link-local or control-plane addresses, or an upstream that the request chooses.",
  ),
  PW606: entry(
    "edits what is Envoy Gateway's",
    "Rule `builtin`. Its own listeners, clusters and metadata, or the name of a resource that it made.",
  ),
  PW610: entry(
    "not the namespace's own",
    "Rule `ownership`. The operation reads or writes something that the policy's namespace does not own alone.",
  ),
  PW611: entry("adds a resource or an upstream", "Rule `additions`. A new resource, virtual host or endpoint address."),
  PW612: entry("claims what is another's", "Rule `claims`. A host name, backend, filter or name that is not its own."),
  PW613: entry("weakens a protection", "Rule `weakening`. Authentication, authorisation, rate limits or TLS."),
  PW614: entry("setting is not open to tenants", "Rule `settings`. It is not on the restricted profile's list."),
  PW615: entry(
    "selector is not tied to the namespace",
    "Rule `selectors`. The JSONPath would also select a route or virtual host that another namespace adds.",
  ),
  PW616: entry(
    "selector may slip",
    "Rule `positions`. A position, or part of a name, can come to stand for another namespace's route or virtual host.",
    "warning",
  ),
  PW617: entry(
    "a stored policy comes to break a guardrail",
    "The change makes a stored policy do something forbidden. It is denied only if it comes from that policy's namespace.",
  ),
  PW620: entry(
    "field is forbidden",
    "Rule `fields`. It is in the guardrail's `fields.forbid`, or not in `fields.allow`.",
  ),
  PW621: entry(
    "extension is forbidden",
    "Rule `extensions`. Its type is in the guardrail's `extensions.forbid`, or not in `extensions.allow`.",
  ),
  PW622: entry("priority is out of range", "Rule `priority`."),
  PW623: entry("too many operations", "Rule `operations`. Those that a merge or template expands to count too."),
  PW624: entry(
    "not an allowed template",
    "Rule `templates`. The operations must be exactly what one of the listed PatchTemplates gives.",
  ),
  PW625: entry("validation is false", "One of the guardrail's CEL validations, whose name is the rule's."),
  PW626: entry("validation failed to run", "It hit an error or its cost limit, which counts as false."),
  PW630: entry(
    "required setting would be missing",
    "Rule `require`. A listener or cluster would come into being without the setting, or lose it.",
  ),
  PW631: entry("required policy would stop applying", "Rule `require`. It is deleted, or its operations come to fail."),
  PW632: entry(
    "required setting is already missing",
    "The listener or cluster lacked it before this change.",
    "warning",
  ),
  PW633: entry(
    "a draining copy lacks a required setting",
    "No patch can reach it. Its connections keep the old behaviour until they close.",
    "warning",
  ),
  PW634: entry(
    "an old operation was kept",
    "A GitOps controller moved a required patch to a listener that is yet to come. The old operation stays until then.",
    "warning",
  ),
  PW640: entry("drain cuts too many connections", "Rule `drains`. More are open than `drains.maxConnections`."),
  PW641: entry("drain overlaps an earlier one", "Rule `drains`. An earlier generation is still draining."),
  PW650: entry(
    "exception was used",
    "A guardrail's exception, or an acknowledged drain, let the change through.",
    "info",
  ),
  PW690: {
    severity: "warning",
    category: "unverified",
    title: "guardrail could not be checked",
    detail: "The namespace's labels, or the proxies' connection counts, are not known.",
  },
} as const satisfies Entries;

import type { ObjectStore } from "../../kube/store.js";
import { equal, objectsAt, valueAt } from "../../lib/json.js";
import { familyOf } from "../../traffic/table/filters.js";
import { credentialKinds, kindOfFilter } from "../../traffic/table/protections.js";
import type { Entry, ProtectionKind, RunningFilter } from "../../traffic/table/types.js";
import { descriptorsOf, guardsOn, textsIn, touches, type Posted } from "./guards.js";
import { asksOthersService } from "./policies.js";
import { headersWrittenBy } from "./written-headers.js";

/* Whether something ahead of a guard changes what it decides by. */

/** A guard may go by these without naming them in its config. */
const impliedHeaders = ["authorization", "cookie", "origin", "x-forwarded-for", "x-forwarded-proto"];

/** What a script or another server reads is not known. */
const isOpaque = ({ filter }: Posted): boolean => [undefined, "ext-auth"].includes(kindOfFilter(filter));

const names = ({ filter, route }: Posted, header: string): boolean =>
  textsIn([filter.config, descriptorsOf(route)], () => true).some((text) => text.toLowerCase().includes(header));

const reads = (guard: Posted, header: string): boolean =>
  isOpaque(guard) || impliedHeaders.includes(header) || names(guard, header);

const goesByHeaders = ({ filter, route }: Posted): boolean =>
  /HeaderMatchInput|"(header|headers|request_headers|header_value_match)":/.test(
    JSON.stringify([filter.config, descriptorsOf(route)]),
  );

/** No header that a filter writes can stand in for a valid credential. */
function isMisledBy(kind: ProtectionKind, { config }: RunningFilter, guard: Posted): boolean {
  if (credentialKinds.some((each) => each === kindOfFilter(guard.filter))) return false;
  const written = headersWrittenBy(kind, config);
  if (written === "any") return isOpaque(guard) || goesByHeaders(guard);
  return written.some((header) => isOpaque(guard) || names(guard, header.toLowerCase()));
}

/** They stop a request, or pass it on as it is. */
const gates = ["csrf", "bandwidth_limit", "health_check"];

function mayMislead(earlier: RunningFilter, guard: Posted, objects: ObjectStore): boolean {
  const [family, kind, { config }] = [familyOf(earlier), kindOfFilter(earlier), earlier];
  if (familyOf(guard.filter) === "header_mutation" || gates.includes(family)) return false;
  if (family === "header_mutation")
    return (
      valueAt(config, "mutations", "query_parameter_mutations") !== undefined ||
      touches(valueAt(config, "mutations", "request_mutations"), (header) => reads(guard, header))
    );
  if (!kind || JSON.stringify(config).includes('"clear_route_cache":true')) return true;
  return !(kind === "ext-auth" && asksOthersService(earlier, objects)) && isMisledBy(kind, earlier, guard);
}

function guardsAhead({ filter, route }: Posted): RunningFilter[] {
  const position = route.filters.indexOf(filter);
  return guardsOn(route).filter((other) => route.filters.indexOf(other) < position);
}

export function misleader(old: Posted, now: Posted, objects: ObjectStore): RunningFilter | undefined {
  const known = guardsAhead(old);
  return guardsAhead(now).find(
    (filter) =>
      !known.some(({ name, config }) => name === filter.name && equal(config, filter.config)) &&
      mayMislead(filter, now, objects),
  );
}

const clientAddressFields = ["xff_num_trusted_hops", "use_remote_address", "original_ip_detection_extensions"];
const pathFields = ["normalize_path", "merge_slashes", "path_with_escaped_slashes_action"];

/** Whether the listener now hands a guard another client address, path or header than it did. */
export function isToldOtherwise(old: Posted, now: Posted): boolean {
  const [was, is] = [old.route.scope.entry, now.route.scope.entry];
  if (was === is || familyOf(old.filter) === "header_mutation") return false;
  const differs = (field: string): boolean => !equal(was.manager?.node[field], is.manager?.node[field]);
  const settings = JSON.stringify([now.filter.config, descriptorsOf(now.route)]);
  const goesBy = (words: RegExp): boolean => isOpaque(old) || words.test(settings);
  const early = "early_header_mutation_extensions";
  const movesAddress = clientAddressFields.some(differs) || takesProxyProtocol(is) !== takesProxyProtocol(was);
  return (
    (movesAddress && goesBy(/SourceIPInput|(remote|source)_ip"|remote_address/)) ||
    (pathFields.some(differs) && goesBy(/path"/)) ||
    (differs(early) && [was, is].some(({ manager }) => touches(manager?.node[early], (header) => reads(now, header))))
  );
}

const takesProxyProtocol = ({ settings }: Entry): boolean =>
  objectsAt(settings, "listener_filters").some(({ name }) => name === "envoy.filters.listener.proxy_protocol");

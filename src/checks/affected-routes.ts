import type { Redactor } from "../findings/redactor.js";
import { counted } from "../lib/text.js";
import type { Shift } from "../traffic/compare/shifts.js";
import { affectedBy, affectedText, exampleText, type Affected } from "../traffic/compare/summary.js";

/** For one comparison of two tables in a review. About a second's work. */
export const comparisonSteps = 3_000_000;

const mostNamed = 3;

/** The routes that something befalls, for a message. A tenant learns only the number of other namespaces' routes. */
export class AffectedRoutes {
  readonly #named: Affected[] = [];
  #count = 0;

  constructor(private readonly redactor: Redactor) {}

  /** Whether the reader may know of at least one. */
  get areVisible(): boolean {
    return this.#named.length > 0;
  }

  /** False for a route that no request gets to. */
  add(shift: Shift): boolean {
    const request = shift.example();
    if (request === null) return false;
    this.#count++;
    const isVisible = [shift.before, shift.after].every(
      (route) => !route?.owner || this.redactor.mayRead(route.owner.namespace),
    );
    if (isVisible && this.#named.length < mostNamed) this.#named.push(affectedBy(shift, request));
    return true;
  }

  text(): string {
    const [first] = this.#named;
    if (!first) return `${counted(this.#count, "route")} of other namespaces`;
    const names = this.#named.map((route) => `${affectedText(route)}${route.owner ? ` (${route.owner})` : ""}`);
    const rest = this.#count - names.length;
    // The value that a route asks of a header or a query can be a credential.
    const example = first.example && !first.path.includes(" with ") ? `, as for ${exampleText(first.example)}` : "";
    return `${names.join(", ")}${rest > 0 ? ` and ${counted(rest, "more route")}` : ""}${example}`;
  }
}

import { isRefusal } from "../../envoy/catalogue.js";
import { faultyResources } from "../../checks/refusals/faults.js";
import { alreadyStored } from "../../findings/stored.js";
import { canonicalText, type Json } from "../../lib/json.js";
import { isApplied, stepsOf, type Step } from "../../patch/replay.js";
import { submittedSteps, type Simulation } from "../../patch/simulation.js";
import type { Snapshot } from "../../xds/snapshot.js";
import type { EnvoyAnswer } from "../ports.js";
import type { Ask } from "./ask.js";
import { put, questionOn, type Question, type Subject } from "./question.js";
import type { StandInOptions } from "./stand-ins.js";

type Failure = Extract<EnvoyAnswer, { text: string }>;

/** What Envoy said of the fewest resources that it fails on. */
export interface Refusal {
  readonly question: Question;
  readonly answer: Failure;
  /** `unknown` where Envoy did not say what it makes of the config before the change. */
  readonly age: "new" | "stored" | "unknown";
  readonly step?: Step;
}

/** For one gateway. Past it, a search ends with what it has. */
const mostRuns = 24;

const fails = (answer: EnvoyAnswer): answer is Failure => "text" in answer;

/** Positions are left out, so that a fault is still the same one after its list has shifted. */
export const gistOf = ({ text }: Failure): string => text.replace(/\[\d+\]/g, "[]");

const earlier = (subjects: readonly Subject[]): Subject[] =>
  subjects.flatMap(({ type, name, resource, other }) =>
    other ? { type, name, resource: other, other: resource } : [],
  );

function halvesOf(subjects: readonly Subject[]): Subject[][] {
  const middle = Math.ceil(subjects.length / 2);
  return subjects.length > 1 ? [subjects.slice(0, middle), subjects.slice(middle)] : [];
}

/** Narrows a refusal down to a resource and an operation, and tells whether it is new, by asking again. */
export class Search {
  #runs = 0;

  constructor(
    private readonly simulation: Simulation,
    private readonly ask: Ask,
    private readonly withDecoys: boolean,
  ) {}

  async #put(subjects: readonly Subject[], config: Snapshot, skips?: StandInOptions["skips"]) {
    const question = questionOn(subjects, config, this.simulation, { skips, withDecoys: this.withDecoys });
    const answer: EnvoyAnswer =
      question.sent.length === 0 || this.#runs++ < mostRuns
        ? await put(question, this.ask)
        : { kind: "unavailable", reason: "it was asked too often" };
    return { question, answer };
  }

  async narrow(subjects: readonly Subject[], question: Question, answer: Failure): Promise<Refusal> {
    const was = (await this.#put(earlier(subjects), this.simulation.before.config)).answer;
    if (was.kind === "unavailable") return { question, answer, age: "unknown" };
    if (was.kind === "loads") return this.#fewest(subjects, question, answer);

    // Envoy stops at its first fault, so one that is stored in one resource must not hide a new one in another.
    let stored: Refusal | undefined;
    for (const half of halvesOf(subjects)) {
      const part = await this.#put(half, this.simulation.after.config);
      const found = fails(part.answer) ? await this.narrow(half, part.question, part.answer) : undefined;
      if (found && found.age !== "stored") return found;
      stored ??= found;
    }
    return stored ?? this.#withoutCommonParts(subjects, question, answer);
  }

  /** For a fault that is known to be new. */
  async #fewest(subjects: readonly Subject[], question: Question, answer: Failure): Promise<Refusal> {
    for (const half of halvesOf(subjects)) {
      const part = await this.#put(half, this.simulation.after.config);
      if (fails(part.answer)) return this.#fewest(half, part.question, part.answer);
    }
    return { question, answer, age: "new", step: await this.#blame(subjects, answer) };
  }

  /** Where both versions fail, each is asked about again without the filters, logs and routes that the other has too. */
  async #withoutCommonParts(subjects: readonly Subject[], question: Question, answer: Failure): Promise<Refusal> {
    const { before, after } = this.simulation;
    const skipNow = this.#skipsPartsOf(earlier(subjects), before.config);
    const now = await this.#put(subjects, after.config, skipNow());
    if (!fails(now.answer)) return { question, answer, age: now.answer.kind === "loads" ? "stored" : "unknown" };
    const old = (await this.#put(earlier(subjects), before.config, this.#skipsPartsOf(subjects, after.config)()))
      .answer;
    const found = { question: now.question, answer: now.answer };
    if (old.kind === "unavailable") return { ...found, age: "unknown" };
    if (fails(old) && (gistOf(old) === gistOf(now.answer) || this.#rulesRefuse(subjects)))
      return { ...found, age: "stored" };
    return { ...found, age: "new", step: await this.#blame(subjects, now.answer, skipNow) };
  }

  /** The rules have told new from stored, and Envoy's words for such a fault can change with what is around it. */
  #rulesRefuse(subjects: readonly Subject[]): boolean {
    return faultyResources(this.simulation).some(
      ({ type, name, faults }) =>
        subjects.some((each) => each.type === type && each.name === name) && faults.some(isRefusal),
    );
  }

  #skipsPartsOf(subjects: readonly Subject[], config: Snapshot): () => (part: Json) => boolean {
    const parts: Json[] = [];
    questionOn(subjects, config, this.simulation, { skips: (part) => parts.push(part) < 0 });
    return () => alreadyStored(parts, canonicalText);
  }

  /** The operation before which Envoy does not fail in this way, and after which it does. */
  async #blame(
    subjects: readonly Subject[],
    failure: Failure,
    skips?: () => StandInOptions["skips"],
  ): Promise<Step | undefined> {
    const [subject, another] = subjects;
    if (!subject || another) return undefined;
    const { submitted, after } = this.simulation;
    const edits = (submitted ? submittedSteps(this.simulation) : stepsOf(after))
      .filter(isApplied)
      .filter(({ outcome }) => outcome.type === subject.type && outcome.name === subject.name);
    const versions = [edits[0]?.outcome.before, ...edits.map(({ outcome }) => outcome.after)];
    const showsAt = async (index: number): Promise<boolean | undefined> => {
      const resource = versions[index];
      if (!resource || resource === subject.resource) return resource !== undefined;
      const { answer } = await this.#put([{ ...subject, resource }], after.config, skips?.());
      return answer.kind === "unavailable" ? undefined : fails(answer) && gistOf(answer) === gistOf(failure);
    };
    // With another kind of change, the fault may be in what Envoy Gateway makes.
    if (edits.length === 0 || (!submitted && (await showsAt(0)) !== false)) return undefined;
    if (edits.length > 1 && !(await showsAt(edits.length))) return undefined;
    let [sound, faulty] = [0, edits.length];
    while (faulty - sound > 1) {
      const middle = (sound + faulty) >> 1;
      const shows = await showsAt(middle);
      if (shows === undefined) return undefined;
      if (shows) faulty = middle;
      else sound = middle;
    }
    return edits[faulty - 1];
  }
}

// A lesson's four steps: predict, run, why, challenge.

import { div, el, fill, inline, paragraphs } from "./dom.js";
import { capital } from "./format.js";
import { STEPS } from "./link.js";
import { textOf } from "./sliders.js";

/** @import { Child } from "./dom.js" */
/** @import { State } from "./link.js" */
/** @import { Changes, Judgement, Knob, Lesson } from "./types.js" */

/**
 * @typedef {object} Actions
 * @property {(step: State["step"]) => void} goToStep
 * @property {(choice: number) => void} choose
 * @property {(changes: Changes) => void} change
 * @property {(isAfter: boolean) => void} flip Shows the run after the change, or the one before.
 * @property {() => void} next Leaves for the next lesson.
 */

/**
 * @param {string} label
 * @param {() => void} onclick
 */
function primary(label, onclick) {
  return el("button", { class: "primary", onclick }, label);
}

export class LessonGuide {
  #root;
  #actions;
  #goals = el("ul", { class: "note", "aria-label": "Goals", "aria-live": "polite" });

  /**
   * @param {HTMLElement} root
   * @param {Actions} actions
   */
  constructor(root, actions) {
    this.#root = root;
    this.#actions = actions;
  }

  /**
   * @param {Lesson} lesson
   * @param {Knob[]} knobs
   * @param {State} state
   */
  show(lesson, knobs, state) {
    const tabs = STEPS.map((step) =>
      el(
        "button",
        {
          "aria-current": step === state.step && "step",
          onclick: () => this.#actions.goToStep(step),
        },
        capital(step),
      ),
    );
    const change = this.#change(lesson, knobs);
    const content = {
      predict: () => this.#predict(lesson, change, state),
      run: () => this.#run(lesson, change, state),
      why: () => this.#why(lesson, state),
      challenge: () => this.#challenge(lesson),
    };
    const hadFocus = this.#root.contains(document.activeElement);
    const title = el("h2", { tabindex: -1 }, lesson.title);
    fill(this.#root, title, div("steps", ...tabs), ...content[state.step]());
    if (hadFocus) title.focus();
  }

  /**
   * @param {Lesson} lesson
   * @param {Knob[]} knobs
   */
  #change(lesson, knobs) {
    const lines = lesson.change.map(([key, value]) => {
      const knob = knobs.find((knob) => knob.key === key);
      const from = knob ? textOf(knob, knob.value) : "";
      const to = knob ? textOf(knob, value) : value;
      const name = key.startsWith("spark.") || !knob ? el("code", {}, key) : knob.label;
      return el("li", {}, name, " ", el("span", {}, `${from} → `, el("b", {}, to)));
    });
    return el("ul", { class: "note change", "aria-label": "The change" }, ...lines);
  }

  /**
   * @param {Lesson} lesson
   * @param {HTMLElement} change
   * @param {State} state
   * @returns {Child[]}
   */
  #predict(lesson, change, state) {
    const run = primary("Run it", () => this.#actions.goToStep("run"));
    run.disabled = state.choice === null;
    const choices = lesson.choices.map(({ text }, index) => {
      const onchange = () => {
        run.disabled = false;
        this.#actions.choose(index);
      };
      const checked = index === state.choice;
      const radio = el("input", { type: "radio", name: "choice", checked, onchange });
      return el("label", {}, radio, el("span", {}, ...inline(text)));
    });
    const question = el("fieldset", {}, el("legend", {}, ...inline(lesson.question)), ...choices);
    return [...paragraphs(lesson.setup), change, question, run];
  }

  /**
   * @param {Lesson} lesson
   * @param {HTMLElement} change
   * @param {State} state
   * @returns {Child[]}
   */
  #run(lesson, change, state) {
    const chosen = lesson.choices[state.choice ?? -1];
    return [
      el("p", {}, ...inline(lesson.question)),
      change,
      chosen && el("p", {}, "You predicted: ", el("b", {}, ...inline(chosen.text))),
      el("p", {}, "Watch the executor. Space pauses, and the arrow keys step through its events."),
      primary("Was I right?", () => this.#actions.goToStep("why")),
    ];
  }

  /**
   * @param {Lesson} lesson
   * @param {State} state
   * @returns {Child[]}
   */
  #why(lesson, state) {
    const chosen = lesson.choices[state.choice ?? -1];
    const right = lesson.choices.find((choice) => choice.right)?.text ?? "";
    const [mood, opening] = !chosen
      ? ["", "The answer: "]
      : chosen.right
        ? ["good", "✓ Right. "]
        : ["bad", "Not quite. The answer: "];
    const sides = ["Before", "After"].map((name, side) => {
      const checked = Boolean(side) === state.job.changes.length > 0;
      const onchange = () => this.#actions.flip(Boolean(side));
      return el("label", {}, el("input", { type: "radio", name: "side", checked, onchange }), name);
    });
    return [
      el("p", { class: `note answer ${mood}` }, el("b", {}, opening), ...inline(right)),
      ...paragraphs(lesson.why),
      el("p", { class: "takeaway" }, ...inline(lesson.takeaway)),
      el("fieldset", { class: "sides", "aria-label": "The run to show" }, ...sides),
      primary("Take the challenge", () => this.#actions.goToStep("challenge")),
    ];
  }

  /**
   * @param {Lesson} lesson
   * @returns {Child[]}
   */
  #challenge({ challenge }) {
    fill(this.#goals);
    this.#goals.className = "note";
    const onclick = () => this.#actions.change(challenge.solution);
    const hint = el(
      "details",
      {},
      el("summary", {}, "Hint"),
      ...paragraphs(challenge.hint),
      el("button", { class: "quiet", onclick }, "Show a solution"),
    );
    return [...paragraphs(challenge.text), this.#goals, hint];
  }

  /**
   * Marks the challenge's goals.
   * @param {Lesson} lesson
   * @param {Knob[]} knobs
   * @param {Judgement} judgement
   */
  judge(lesson, knobs, { won, goals, not_allowed: notAllowed }) {
    const rules = notAllowed.map((key) => {
      const label = knobs.find((knob) => knob.key === key)?.label ?? key;
      return { text: `Leave “${label}” as it was`, met: false, found: "" };
    });
    const lines = [...goals, ...rules].map(({ text, met, found }) =>
      el(
        "li",
        { class: met ? "goal met" : "goal" },
        el("b", { role: "img", "aria-label": met ? "met" : "not met" }, met ? "✓" : "○"),
        el("span", {}, ...inline(text), " ", !met && el("small", { title: found }, found)),
      ),
    );
    const { answer } = lesson.challenge;
    const ending = [
      el("p", {}, el("b", {}, "Solved. "), ...inline(answer)),
      primary("Next", this.#actions.next),
    ];
    this.#goals.className = won ? "note good" : "note";
    fill(this.#goals, ...lines, won && el("li", { class: "ending" }, ...ending));
  }
}

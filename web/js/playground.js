// The page's state, and keeping the views and the address in step with it.

import * as api from "./api.js";
import { find } from "./dom.js";
import { LessonGuide } from "./lesson.js";
import { fresh, toFragment } from "./link.js";
import { axesOf, CrossoverMap } from "./map.js";
import { Nav } from "./nav.js";
import { complain, messageOf } from "./notices.js";
import { showSandbox } from "./sandbox.js";
import { moved, Sliders } from "./sliders.js";
import { Theatre } from "./theatre.js";
import { Verdict } from "./verdict.js";

/** @import { State } from "./link.js" */
/** @import { Changes, Job, Opened, Run, Start } from "./types.js" */

/** The map and the address wait for a pause this long, so as not to slow a dragged slider. */
const SETTLE_MS = 200;

/** Remembers one answer, and asks again only when the question changes. @template T */
class Latest {
  #question = "";
  /** @type {T | undefined} */
  #answer;

  /**
   * @param {unknown} question
   * @param {() => Promise<T>} ask
   */
  async get(question, ask) {
    const key = JSON.stringify(question);
    if (key !== this.#question || this.#answer === undefined) {
      [this.#answer, this.#question] = [await ask(), key];
    }
    return /** @type {T} */ (this.#answer);
  }
}

export class Playground {
  state = fresh(null);
  /** @type {Opened | null} */
  opened = null;
  /** @type {string[]} */
  importNotes = [];
  theatre = new Theatre(() => this.#settle());
  nav;
  #verdict = new Verdict(find("#verdict"), () => this.togglePin());
  #sliders = new Sliders(
    find("#sliders"),
    (knob, value) => this.#change(moved(this.state.job.changes, knob, value)),
    () => this.#change(this.opened?.lesson?.challenge.start ?? []),
  );
  #map = new CrossoverMap(
    find("#map"),
    (values) => this.#goOnMap(values),
    (axis, key) => this.#chooseAxis(axis, key),
  );
  #guide = new LessonGuide(find("#guide"), {
    goToStep: (step) => this.#goToStep(step),
    choose: (choice) => {
      this.state.choice = choice;
      this.#settle();
    },
    change: (changes) => this.#change(changes),
    flip: (isAfter) => this.#update(this.#side(isAfter)),
    next: () => this.nav.move(1),
  });

  /** @type {Latest<Opened>} */
  #opened = new Latest();
  /** @type {Latest<Run>} */
  #pinned = new Latest();
  /** @type {Latest<import("./types.js").OutcomeMap>} */
  #outcomes = new Latest();
  #guideIsStale = true;
  #playOnArrival = false;
  /** The bytes across the picture when this lesson or scenario was first drawn. */
  #firstScale = 0;
  #settleTimer = 0;

  /** @param {Start} start */
  constructor(start) {
    this.nav = new Nav(find("#lessons"), start, (lesson) => {
      this.go(fresh(lesson, lesson ? "" : this.nav.sandbox || this.opened?.scenario), true);
    });
  }

  /**
   * Goes to another lesson or scenario, or to a link's state.
   * @param {State} state
   * @param {boolean} remember Whether the browser's Back button returns to the present state.
   */
  go(state, remember) {
    if (remember) history.pushState(null, "", toFragment(state));
    this.#guideIsStale = true;
    this.#update(state);
  }

  togglePin() {
    const pinned = this.state.pinned ? null : this.state.job;
    if (this.#isFree) this.#update({ pinned, moment: this.theatre.player.index });
  }

  /** Whether the settings are the user's to change. */
  get #isFree() {
    return !this.state.job.lesson || this.state.step === "challenge";
  }

  /** The knobs that span the map. */
  get mapKnobs() {
    const knobs = this.opened?.knobs ?? [];
    /** @param {string[]} keys */
    const named = (keys) => [...new Set(keys)].flatMap((k) => knobs.filter(({ key }) => key === k));
    const chosen = named(this.state.axes);
    return chosen.length ? chosen : named(this.opened?.axes ?? []);
  }

  /** The address that restores what is showing. */
  get link() {
    const moment = this.#isBusy ? this.state.moment : this.theatre.player.index;
    return new URL(toFragment({ ...this.state, moment }), location.href).href;
  }

  get #isBusy() {
    return find("main").ariaBusy === "true";
  }

  /** @param {Partial<State>} change */
  #update(change) {
    this.state = { ...this.state, moment: null, ...change };
    this.#sliders.show(this.state.job.changes);
    clearTimeout(this.#settleTimer);
    find("main").ariaBusy = "true";
    this.#map.busy = true;
    this.#refresh();
  }

  /** @param {Changes} changes */
  #change(changes) {
    this.#update({ job: { ...this.state.job, changes } });
  }

  /**
   * A lesson's run before its change, or the one after with that one pinned.
   * @param {boolean} isAfter
   */
  #side(isAfter) {
    /** @type {Job} */
    const before = { ...this.state.job, changes: [] };
    const after = { ...before, changes: this.opened?.lesson?.change ?? [] };
    return isAfter ? { job: after, pinned: before } : { job: before, pinned: null };
  }

  /** @param {State["step"]} step */
  #goToStep(step) {
    const job = { ...this.state.job, changes: this.opened?.lesson?.challenge.start ?? [] };
    const runs = step === "challenge" ? { job, pinned: null } : this.#side(step !== "predict");
    this.#playOnArrival = step === "run";
    this.go({ ...this.state, ...runs, step, moment: null }, true);
  }

  /** @param {string[]} values */
  #goOnMap(values) {
    const { changes } = this.state.job;
    this.#change(this.mapKnobs.reduce((all, knob, at) => moved(all, knob, values[at]), changes));
  }

  /**
   * @param {number} axis
   * @param {string} key
   */
  #chooseAxis(axis, key) {
    const axes = this.mapKnobs.map((knob) => knob.key);
    this.state.axes = axes.includes(key) ? axes.toReversed() : axes.with(axis, key);
    this.#map.offer(this.opened?.knobs ?? [], this.mapKnobs);
    this.#map.busy = true;
    this.#settle();
  }

  #refresh = api.coalesced(async () => {
    const { state } = this;
    try {
      await this.#open(state);
      const { pinned } = state;
      const [run, pinnedRun] = await Promise.all([
        api.run(state.job),
        pinned && this.#pinned.get(pinned, () => api.run(pinned)),
      ]);
      complain(null);
      this.#draw(state, run, pinnedRun);
    } catch (error) {
      complain(error);
    }
    if (state !== this.state) return;
    find("main").ariaBusy = "false";
    this.#settle();
    this.#judge();
  });

  /** Brings the left column to the state's lesson or scenario. @param {State} state */
  async #open(state) {
    const { lesson, scenario } = state.job;
    this.nav.show(state.job);
    const opened = await this.#opened.get([lesson, scenario], () => api.open(state.job));
    if (opened !== this.opened) {
      this.opened = opened;
      this.#firstScale = 0;
      this.#sliders.load(opened.knobs);
      this.#map.clear("");
      document.title = `${opened.name} · shufflesim`;
    }
    if (!this.#guideIsStale) return;
    this.#guideIsStale =
      state.job.lesson !== this.state.job.lesson || state.step !== this.state.step;
    if (opened.lesson) this.#guide.show(opened.lesson, opened.knobs, state);
    else showSandbox(find("#guide"), opened, this.importNotes);
    this.#sliders.show(this.state.job.changes);
    this.#map.offer(opened.knobs, this.mapKnobs);
    find("#sliders").hidden = find("#map").hidden = !this.#isFree;
  }

  /**
   * @param {State} state
   * @param {Run} run
   * @param {Run | null} pinned
   */
  #draw(state, run, pinned) {
    const lesson = this.opened?.lesson;
    // A lesson on the container keeps its scale, so that the container is seen to shrink.
    if (lesson?.about === "container") this.#firstScale ||= run.layout.container_bytes;
    this.#verdict.show(run, pinned, this.#isFree);
    const topic = lesson?.about ?? "everything";
    this.theatre.load(run, pinned, topic, this.#firstScale, state.moment ?? run.highlight);
    if (state !== this.state) return;
    if (this.#playOnArrival) this.theatre.playToHighlight();
    this.#playOnArrival = false;
  }

  #judge = api.coalesced(async () => {
    const { opened, state } = this;
    if (!opened?.lesson || opened.lesson.id !== state.job.lesson || !this.#isFree) return;
    const judgement = await api.judge(state.job).catch(complain);
    if (!judgement || state !== this.state) return;
    this.#guide.judge(opened.lesson, opened.knobs, judgement);
    if (judgement.won) this.nav.markWon(opened.lesson.id);
  });

  #settle() {
    clearTimeout(this.#settleTimer);
    this.#settleTimer = window.setTimeout(() => {
      if (this.#isBusy) return;
      history.replaceState(null, "", this.link);
      if (this.#isFree) this.#drawMap();
    }, SETTLE_MS);
  }

  #drawMap = api.coalesced(async () => {
    const { state, mapKnobs: knobs } = this;
    const axes = axesOf(knobs, state.job.changes);
    const elsewhere = state.job.changes.filter(([key]) => !axes.some((axis) => axis.key === key));
    const job = { ...state.job, changes: elsewhere };
    try {
      const map = await this.#outcomes.get([job, axes], () => api.map(job, axes));
      if (state === this.state) this.#map.show(knobs, map, state.job.changes);
    } catch (error) {
      if (state === this.state) this.#map.clear(messageOf(error));
    }
    if (state === this.state) this.#map.busy = false;
  });
}

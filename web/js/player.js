// Which moment of a run is showing, and moving through them in time.

/** @import { Played } from "./types.js" */

/** How long a whole run takes to play at normal speed. */
const PLAY_MS = 24_000;
/** The longest that playback lingers on one notable event. */
const DWELL_MS = 1100;

export class Player {
  /** @type {Played[]} */
  moments = [];
  index = 0;
  /** Simulated seconds; between two moments while playing or scrubbing. */
  time = 0;
  playing = false;
  speed = 1;
  /** Milliseconds of playback at which each moment shows. @type {number[]} */
  #cues = [];
  #frame = 0;
  #onChange;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.#onChange = onChange;
  }

  /**
   * Decisions come in bursts, so playback does not follow simulated time alone: it also gives each
   * event a little time, and a notable one enough to read it.
   * @param {Played[]} moments
   * @param {number} index
   */
  load(moments, index) {
    this.moments = moments;
    const duration = (moments.at(-1)?.time_s ?? 0) - moments[0]?.time_s || 1;
    const notable = moments.filter((moment) => moment.notable).length;
    const dwell = Math.min(DWELL_MS, (0.45 * PLAY_MS) / Math.max(notable, 1));
    const each = Math.min(250, (0.25 * PLAY_MS) / moments.length);
    let cue = 0;
    this.#cues = moments.map((moment, at) => {
      const before = moments[at - 1];
      if (before) {
        const elapsed = (moment.time_s - before.time_s) / duration;
        cue += 0.3 * PLAY_MS * elapsed + each + (before.notable ? dwell : 0);
      }
      return cue;
    });
    this.show(index);
  }

  /** Pauses on a moment. @param {number} index */
  show(index) {
    this.index = Math.max(0, Math.min(index, this.moments.length - 1));
    this.time = this.moments[this.index]?.time_s ?? 0;
    this.pause();
  }

  /** Pauses at a simulated time. @param {number} time */
  seek(time) {
    const latest = this.moments.findLastIndex((moment) => moment.time_s <= time);
    this.index = Math.max(0, latest);
    this.time = time;
    this.pause();
  }

  /** Pauses on the next spill, eviction, wait or failure. @param {1 | -1} direction */
  skip(direction) {
    let index = this.index + direction;
    while (this.moments[index]?.notable === false) index += direction;
    this.show(index);
  }

  pause() {
    cancelAnimationFrame(this.#frame);
    this.playing = false;
    this.#onChange();
  }

  /** @param {number} [stop] The moment to pause on; the last unless given. */
  play(stop = this.moments.length - 1) {
    if (stop < 1) return;
    if (this.index >= stop) this.index = 0;
    cancelAnimationFrame(this.#frame);
    this.playing = true;
    let cue = this.#cues[this.index];
    let before = performance.now();
    const advance = () => {
      const now = performance.now();
      // A hidden tab gets no frames, and should not find the run over when it returns.
      cue += Math.min(now - before, 250) * this.speed;
      before = now;
      if (cue >= this.#cues[stop]) return this.show(stop);
      while (this.#cues[this.index + 1] <= cue) this.index += 1;
      const [from, to] = this.moments.slice(this.index, this.index + 2);
      const [start, end] = this.#cues.slice(this.index, this.index + 2);
      this.time = from.time_s + ((to.time_s - from.time_s) * (cue - start)) / (end - start);
      this.#onChange();
      this.#frame = requestAnimationFrame(advance);
    };
    advance();
  }

  toggle() {
    if (this.playing) this.pause();
    else this.play();
  }
}

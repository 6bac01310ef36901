/** What one seed did and saw, and how often each fault took effect. */
export class Journal {
  readonly lines: string[] = [];
  readonly counts = new Map<string, number>();
  /** The changes and faults, without the writes that followed from them. */
  readonly history: string[] = [];
  readonly #isVerbose: boolean;

  constructor(isVerbose = false) {
    this.#isVerbose = isVerbose;
  }

  note(what) {
    const line = this.detail(what);
    this.history.push(line);
    if (this.#isVerbose) console.log(line);
  }

  detail(what) {
    const line = `${new Date().toISOString().slice(11, 23)} ${what}`;
    this.lines.push(line);
    return line;
  }

  count(what, times = 1) {
    this.counts.set(what, (this.counts.get(what) ?? 0) + times);
  }

  lacks(names) {
    return names.filter((name) => !this.counts.get(name));
  }
}

const FEW = 8;

/** Items by name. Nearly every group has a few, for which an array takes a third of a Set's memory. */
export class Groups<T> {
  readonly #groups = new Map<string, T[] | Set<T>>();

  get(name: string | undefined): T[] {
    return name === undefined ? [] : [...(this.#groups.get(name) ?? [])];
  }

  has(name: string | undefined): boolean {
    return name !== undefined && this.#groups.has(name);
  }

  names(): string[] {
    return [...this.#groups.keys()];
  }

  add(name: string | undefined, item: T): void {
    if (name === undefined) return;
    const group = this.#groups.get(name) ?? [];
    if (group instanceof Set) group.add(item);
    else if (!group.includes(item))
      this.#groups.set(name, group.length < FEW ? group.concat([item]) : new Set([...group, item]));
  }

  delete(name: string | undefined, item: T): void {
    if (name === undefined) return;
    const group = this.#groups.get(name) ?? [];
    const rest = group instanceof Set ? group : new Set(group);
    rest.delete(item);
    if (rest.size === 0) this.#groups.delete(name);
    else if (rest !== group) this.#groups.set(name, [...rest]);
  }
}

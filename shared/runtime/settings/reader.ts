import * as z from 'zod';

export type Environment = Record<string, string | undefined>;

export class SettingsError extends Error {
  override readonly name = 'SettingsError';
}

/** Collects every problem, so that one failed start names them all. Values are never repeated: some are secret. */
export class Settings {
  readonly #environment: Environment;
  readonly #problems: string[] = [];

  constructor(environment: Environment) {
    this.#environment = environment;
  }

  optional<T>(name: string, expected: string, schema: z.ZodType<T>): T | undefined {
    const text = this.#environment[name]?.trim();
    if (!text) return undefined;
    const result = schema.safeParse(text);
    if (!result.success) this.#problems.push(`${name} is not valid: expected ${expected}`);
    return result.data;
  }

  required(name: string, expected: string, schema: z.ZodType<string> = z.string()): string {
    if (!this.has(name)) this.#problems.push(`${name} is not set: expected ${expected}`);
    return this.optional(name, expected, schema) ?? '';
  }

  oneOf<const T extends string>(name: string, values: readonly [T, ...T[]]): T {
    return this.optional(name, `one of ${values.join(', ')}`, z.enum(values)) ?? values[0];
  }

  seconds(name: string, least: number): number | undefined {
    const schema = z
      .string()
      .regex(/^\d{1,9}$/)
      .transform(Number)
      .pipe(z.number().min(least));
    return this.optional(name, `a whole number of seconds, at least ${least}`, schema);
  }

  has(name: string): boolean {
    return Boolean(this.#environment[name]?.trim());
  }

  refuse(problem: string): void {
    this.#problems.push(problem);
  }

  checked<T>(result: T): T {
    if (this.#problems.length > 0) throw new SettingsError(this.#problems.join('\n'));
    return result;
  }
}

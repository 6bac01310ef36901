import { redact } from '../api/redact.ts';

export type Level = 'info' | 'warn' | 'error';
export type Fields = Record<string, string | number | boolean | undefined>;
export type Logger = Record<Level, (message: string, fields?: Fields) => void>;

/** Writes one JSON object a line, with no secret in it. */
export function jsonLogger(write: (level: Level, line: string) => void): Logger {
  const at =
    (level: Level): Logger[Level] =>
    (message, fields) => {
      const entry = { time: new Date().toISOString(), level, message, ...fields };
      write(
        level,
        JSON.stringify(entry, (_, value: unknown) => (typeof value === 'string' ? redact(value) : value)),
      );
    };
  return { info: at('info'), warn: at('warn'), error: at('error') };
}

export function withFields(log: Logger, common: Fields): Logger {
  const at =
    (level: Level): Logger[Level] =>
    (message, fields) =>
      log[level](message, { ...common, ...fields });
  return { info: at('info'), warn: at('warn'), error: at('error') };
}

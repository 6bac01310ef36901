import { redact } from '../../api/redact.ts';

export type Level = 'info' | 'warn' | 'error';
export type Fields = Record<string, string | number | boolean | undefined>;
export type Logger = Record<Level, (message: string, fields?: Fields) => void>;
export type LineWriter = (level: Level, line: string) => void;

function loggerOf(at: (level: Level) => Logger[Level]): Logger {
  return { info: at('info'), warn: at('warn'), error: at('error') };
}

export const SILENT: Logger = loggerOf(() => () => undefined);

/** Writes one JSON object a line, with no secret in it. */
export function jsonLogger(...writers: LineWriter[]): Logger {
  return loggerOf((level) => (message, fields) => {
    const entry = { time: new Date().toISOString(), level, message, ...fields };
    const line = JSON.stringify(entry, (_, value: unknown) =>
      typeof value === 'string' ? redact(value) : value,
    );
    for (const write of writers) write(level, line);
  });
}

export function withFields(log: Logger, common: Fields): Logger {
  return loggerOf((level) => (message, fields) => log[level](message, { ...common, ...fields }));
}

/** For a state that is met again and again: the result says yes at most once a minute. */
export function onceAMinute(): () => boolean {
  let last = -Infinity;
  return () => {
    if (performance.now() - last < 60_000) return false;
    last = performance.now();
    return true;
  };
}

/** Calls `action` at once, and for all the calls of the following interval once more at its end. */
export function throttled(intervalMs: number, action: () => void): () => void {
  let state: 'idle' | 'resting' | 'owed' = 'idle';
  const call = (): void => {
    if (state !== 'idle') {
      state = 'owed';
      return;
    }
    state = 'resting';
    setTimeout(() => {
      const isOwed = state === 'owed';
      state = 'idle';
      if (isOwed) call();
    }, intervalMs).unref();
    action();
  };
  return call;
}

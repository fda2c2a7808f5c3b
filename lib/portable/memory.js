/**
 * The variables under which a long-lived worker keeps its size; they act only at a process's start. Without them V8
 * grows each thread's young generation to 128 MB, and glibc keeps the freed memory of every thread in an arena apart.
 * The Dockerfile sets the same. The caller's own values win.
 * @param {NodeJS.ProcessEnv} env
 */
export const addMemorySettings = (env) => ({
  MALLOC_ARENA_MAX: '2',
  ...env,
  NODE_OPTIONS: `--max-semi-space-size=16 ${env.NODE_OPTIONS ?? ''}`.trim(),
});

import { globSync, readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;

/** Empty once the process has gone. */
export function readProcFile(path: string): string {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
}

export const listProcessTree = (pid: string): string[] => [
  pid,
  ...globSync(`/proc/${pid}/task/*/children`)
    .flatMap((path) => readProcFile(path).match(/\d+/g) ?? [])
    .flatMap(listProcessTree),
];

/** The process's own ticks as user and system, and then those of its children that have ended. */
const readCpuTicks = (pid: string) =>
  readProcFile(`/proc/${pid}/stat`).replace(/.*\) /s, '').split(' ').slice(11, 15).map(Number);

/** Returns the CPU time that a process has used so far, including its children's unless `excludeChildren`. */
export function getCpuSeconds(pid: number, { excludeChildren = false } = {}): number {
  const ticks = excludeChildren
    ? readCpuTicks(String(pid)).slice(0, 2)
    : listProcessTree(String(pid)).flatMap(readCpuTicks);
  return ticks.reduce((sum, tickCount) => sum + tickCount, 0) / TICKS_PER_SECOND;
}

/**
 * Monitors a scan's processes through Linux's /proc. The kernel records each one's peak memory, so polling misses no
 * peak.
 */
export function watchResourceUsage(pid: number) {
  const usageByPid = new Map<string, { isEngine: boolean; megabytes: number; seconds: number }>();
  const timer = setInterval(() => {
    for (const processId of listProcessTree(String(pid))) {
      const [program = '', ...rest] = readProcFile(`/proc/${processId}/cmdline`).split('\0');
      const peak = /VmHWM:\s+(\d+)/.exec(readProcFile(`/proc/${processId}/status`))?.[1];
      const [user, system] = readCpuTicks(processId);
      if (!program.endsWith('node') || !peak || user === undefined || system === undefined) continue;
      const isEngine = rest.some((argument) => argument.endsWith('/engine.mjs'));
      usageByPid.set(processId, {
        isEngine,
        megabytes: Number(peak) / 1024,
        seconds: (user + system) / TICKS_PER_SECOND,
      });
    }
  }, 250);

  return function stop() {
    clearInterval(timer);
    const sumUsage = (engine: boolean) => {
      const processes = [...usageByPid.values()].filter(({ isEngine }) => isEngine === engine);
      if (processes.length === 0) throw new Error('No process of the scan was seen; this benchmark needs Linux');
      return {
        megabytes: Math.max(...processes.map(({ megabytes }) => megabytes)),
        seconds: processes.reduce((sum, { seconds }) => sum + seconds, 0),
      };
    };
    return { engine: sumUsage(true), worker: sumUsage(false) };
  };
}

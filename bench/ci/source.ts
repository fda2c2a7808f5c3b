import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { SANDBOX_LIMITS } from '../../sandbox/drivers/driver.ts';

type Measurement = Record<'lines' | 'seconds' | 'cpuSeconds' | 'peakMegabytes' | 'routes' | 'flows' | 'fixes', number>;

async function measureAnalysis(lines: number): Promise<Measurement> {
  const args = [
    `--max-old-space-size=${SANDBOX_LIMITS.heapMegabytes}`,
    join(import.meta.dirname, 'source-run.ts'),
    String(lines),
  ];
  return JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
}

/** Source analysis at two sizes, ten times apart, under a sandbox's heap limit. */
export async function runSourceBenchmark(args: string[]): Promise<void> {
  const size = args.includes('--quick') ? 5000 : 50_000;
  const [small, large] = [await measureAnalysis(size), await measureAnalysis(size * 10)];
  for (const { lines, seconds, cpuSeconds, peakMegabytes, routes, flows, fixes } of [small, large]) {
    const cost = `${seconds.toFixed(1)} s (${cpuSeconds.toFixed(1)} s of CPU), ${Math.round(peakMegabytes)} MB`;
    console.log(`Source analysis of ${lines} lines: ${cost}; ${routes} routes, ${flows} flows, ${fixes} fixes`);
  }
  const formatRatio = (key: keyof Measurement) => (large[key] / small[key]).toFixed(1);
  console.log(
    `Ten times the source took ${formatRatio('seconds')} times as long, and ${formatRatio('cpuSeconds')} times the CPU (goal: at most 12, under 1 GB)`,
  );
}

import { runNarrowingBenchmark } from './narrowing.ts';
import { runSourceBenchmark } from './source.ts';

export async function runBenchmark(args: string[]): Promise<void> {
  await runNarrowingBenchmark(args.includes('--quick') ? 50 : 500, args.includes('--default-rate'));
  await runSourceBenchmark(args);
}

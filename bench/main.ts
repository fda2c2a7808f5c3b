// `npm run bench -- NAME ARGS` calls `runBenchmark(ARGS)` of bench/NAME/index.ts. With no name, each runs with its defaults.
import { globSync } from 'node:fs';
import { dirname } from 'node:path';

interface Benchmark {
  runBenchmark(args: string[]): Promise<void>;
}

const names = globSync('*/index.ts', { cwd: import.meta.dirname })
  .map(dirname)
  .sort();
const [chosen, ...args] = process.argv.slice(2);

if (chosen !== undefined && !names.includes(chosen)) {
  console.error(`There is no benchmark "${chosen}". Choose from: ${names.join(', ')}.`);
  process.exit(2);
}

for (const name of chosen === undefined ? names : [chosen]) {
  console.error(`Benchmark: ${name}`);
  const benchmark: Benchmark = await import(`./${name}/index.ts`);
  await benchmark.runBenchmark(args);
}

import { computeMedian } from './median.ts';

export const printTableRow = (...cells: string[]) => console.log(`| ${cells.join(' | ')} |`);

export function printTableHeading(...cells: string[]) {
  console.log();
  printTableRow(...cells);
  printTableRow(...cells.map(() => '---'));
}

/**
 * Measures the two `variants` alternately, so that machine load affects both equally. The first third of the iterations
 * is warm-up.
 */
export async function compareVariants<Variant>(
  name: string,
  variants: readonly [Variant, Variant],
  iterations: number,
  measure: (variant: Variant) => Promise<number>,
) {
  const pairs: [number, number][] = [];
  for (let iteration = -iterations / 2; iteration < iterations; iteration++) {
    const pair: [number, number] = [await measure(variants[0]), await measure(variants[1])];
    if (iteration >= 0) pairs.push(pair);
  }
  const medians = [computeMedian(pairs.map(([a]) => a)), computeMedian(pairs.map(([, b]) => b))];
  printTableRow(
    name,
    ...medians.map((value) => value.toFixed(1)),
    computeMedian(pairs.map(([a, b]) => a / b)).toFixed(2),
  );
}

import type { CoverageGap } from '../../contracts/coverage.ts';
import { createGap, type GapCode } from '../../contracts/gap-codes.ts';
import { sanitizeForPostgres } from '../../lib/postgres-text.ts';

/** Per cause; the remaining items are counted in one additional gap. */
const MAX_LISTED_ITEMS = 50;

export type CoverageGapCollector = ReturnType<typeof createCoverageGapCollector>;

/** Collects the items that discovery could not crawl, deduplicated for each cause. */
export function createCoverageGapCollector() {
  const byCause = new Map<string, { items: Set<string>; code: GapCode }>();
  return {
    add(item: string, code: GapCode, cause: string) {
      const group = byCause.getOrInsertComputed(cause, () => ({ items: new Set(), code }));
      group.items.add(item.slice(0, 300));
    },
    list: (): CoverageGap[] =>
      [...byCause].flatMap(([cause, { items, code }]) => {
        const listedItems = [...items].slice(0, MAX_LISTED_ITEMS);
        if (items.size > MAX_LISTED_ITEMS) listedItems.push(`${items.size - MAX_LISTED_ITEMS} more`);
        return listedItems.map((item) => createGap(sanitizeForPostgres(item), code, sanitizeForPostgres(cause)));
      }),
  };
}

import type { Db } from '../../platform/db/connect.ts';

/**
 * Reserves `count` evenly spaced request slots of a domain, and returns the milliseconds until the first. All runs and
 * workers share one row and the database's clock, so the rate limit applies across them.
 */
export async function reserveRequestSlots(
  db: Db,
  domainId: string,
  requestsPerSecond: number,
  count: number,
): Promise<number> {
  const { rows } = await db.raw(
    `insert into domain_rates values (:domainId, clock_timestamp() + make_interval(secs => :span))
     on conflict (domain_id) do update
       set next_slot_at = greatest(domain_rates.next_slot_at, clock_timestamp()) + make_interval(secs => :span)
     returning extract(epoch from next_slot_at - clock_timestamp())::float8 - :span as wait`,
    { domainId, span: count / requestsPerSecond },
  );
  return Math.max(0, rows[0].wait * 1000);
}

import type { LogLevel, LogRole } from '../../../contracts/common.ts';
import type { LogEntry, LogQuery, LogSearch } from '../../../contracts/rest/logs.ts';
import type { Db } from '../../platform/db/connect.ts';
import { TenantModel } from '../../platform/db/model.ts';
import { buildContainsPattern } from '../../platform/db/search.ts';
import { requireFound } from '../../platform/errors.ts';
import { PentestTarget } from '../pentests/model.ts';

export class Log extends TenantModel {
  static override tableName = 'logs';

  declare position: number;
  declare runId: string | null;
  declare subjectId: string;
  declare level: LogLevel;
  declare role: LogRole;
  declare message: string;
  declare metadata: LogEntry['metadata'];
}

/** The lines of one target, or all the lines of a run. */
export type LogOwner = { workspaceId: string } & ({ subjectId: string | null } | { runId: string });

const toLogEntry = ({ id, createdAt, level, role, message, metadata }: Log): LogEntry => ({
  id,
  createdAt,
  level,
  role,
  message,
  metadata,
});

export const getTarget = async (db: Db, workspaceId: string, id: string) =>
  requireFound(await PentestTarget.forWorkspace(db, workspaceId).findById(id), 'Target');

/** Returns up to `limit` lines, oldest first. Pass the result's `cursor` as `after` to continue. */
export async function readLog(db: Db, { workspaceId, ...owner }: LogOwner, query: LogQuery) {
  const { limit, after = '0', tail, ...filter } = query;
  const queryLines = () => Log.forWorkspace(db, workspaceId).where({ ...owner, ...filter });
  const [totalLogs, rows] = await Promise.all([
    queryLines().resultSize(),
    queryLines()
      .where('position', '>', after)
      .orderBy('position', tail ? 'desc' : 'asc')
      .limit(limit),
  ]);
  if (tail) rows.reverse();
  const cursor = String(rows.at(-1)?.position ?? after);
  return { totalLogs, returnedLogs: rows.length, cursor, logs: rows.map(toLogEntry) };
}

/** Searches case-insensitively. The filter is applied first, so context lines also satisfy it. */
export async function searchLog(db: Db, { workspaceId, ...owner }: LogOwner, search: LogSearch) {
  const { query, contextLines, limit, offset, ...filter } = search;
  const queryLines = () => Log.forWorkspace(db, workspaceId).where({ ...owner, ...filter });
  const numbered = queryLines().select(
    'position',
    db.raw('row_number() over (order by position) - 1 as line_index, message ilike ? as hit', [
      buildContainsPattern(query),
    ]),
  );
  const { rows } = await db.raw<{ rows: [{ total: number; hits: number[]; indexes: Record<string, number> }] }>(
    `with lines as materialized (:numbered),
       hits as (select line_index from lines where hit order by line_index limit :limit offset :offset),
       near as (select distinct generate_series(line_index - :contextLines, line_index + :contextLines) as line_index from hits)
     select (select count(*) from lines where hit) as total,
       (select coalesce(json_agg(line_index order by line_index), '[]') from hits) as hits,
       (select coalesce(json_object_agg(position, line_index), '{}') from near join lines using (line_index)) as indexes`,
    { numbered: numbered.toKnexQuery(), limit, offset, contextLines },
  );
  const [{ total, hits, indexes: indexByPosition }] = rows;
  const contextRows = await queryLines().whereRaw('position = any(?)', [Object.keys(indexByPosition)]);
  const entriesByIndex = new Map(contextRows.map((line) => [indexByPosition[line.position], toLogEntry(line)]));

  const getContextEntries = (matchIndex: number) =>
    Array.from({ length: 2 * contextLines + 1 }, (_, distance) => matchIndex - contextLines + distance).flatMap(
      (index) => {
        const entry = entriesByIndex.get(index);
        return entry ? [{ ...entry, isMatch: index === matchIndex }] : [];
      },
    );
  const matches = hits.map((matchIndex) => ({ matchIndex, entries: getContextEntries(matchIndex) }));
  return { query, totalMatches: total, contextLines, matches };
}

import { Model, type ModelClass, type Pojo, type QueryBuilder, type QueryBuilderType } from 'objection';
import type { PageRequest } from '../../../contracts/rest/route.ts';
import { replaceNul } from '../../../lib/postgres-text.ts';
import type { Db } from './connect.ts';

export class BaseModel extends Model {
  override $formatDatabaseJson(json: Pojo): Pojo {
    const row = super.$formatDatabaseJson(json);
    for (const [column, value] of Object.entries(row)) if (typeof value === 'string') row[column] = replaceNul(value);
    return row;
  }
}

/** A row that belongs to a workspace. */
export class TenantModel extends BaseModel {
  declare id: string;
  declare workspaceId: string;
  declare createdAt: string;

  /** Every query on tenant data starts here. */
  static forWorkspace<Row extends TenantModel>(
    this: { new (): Row },
    db: Db,
    workspaceId: string,
  ): QueryBuilderType<Row> {
    // biome-ignore lint/complexity/noThisInStatic: `this` is the subclass that it is called on
    const model = this as unknown as ModelClass<Row>;
    return model.query(db).where(`${model.tableName}.workspaceId`, workspaceId) as QueryBuilderType<Row>;
  }
}

export async function fetchPage<Row extends Model>(query: QueryBuilder<Row>, { limit, offset }: PageRequest) {
  const rows = await query.limit(limit + 1).offset(offset);
  return { rows: rows.slice(0, limit), hasMore: rows.length > limit, limit, offset };
}

/** Splits rows so that one insert stays under PostgreSQL's 65,535 parameters. */
export function* splitIntoBatches<Row>(rows: Row[], size = 1000): Generator<Row[]> {
  for (let start = 0; start < rows.length; start += size) yield rows.slice(start, start + size);
}

import { DatabaseSync, type SQLOutputValue } from 'node:sqlite';
import { indexRows, type Tables } from './snapshot.ts';

function formatValue(value: SQLOutputValue): string | null {
  if (value === null) return null;
  return value instanceof Uint8Array ? Buffer.from(value).toString('hex') : String(value);
}

/** Reads every table in one transaction. */
export function readSqliteTables(path: string): Tables {
  const database = new DatabaseSync(path, { readOnly: true, timeout: 10_000 });
  try {
    database.exec('BEGIN');
    const tables: Tables = {};
    const selectKeyColumns = database.prepare('SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk');
    for (const { name } of database.prepare("SELECT name FROM sqlite_master WHERE type = 'table'").all()) {
      const table = String(name);
      const selectRows = database.prepare(`SELECT * FROM "${table.replaceAll('"', '""')}"`);
      selectRows.setReadBigInts(true);
      const rows = selectRows
        .all()
        .map((row) => Object.fromEntries(Object.entries(row).map(([column, value]) => [column, formatValue(value)])));
      const keyColumns = selectKeyColumns.all(table).map((column) => String(column.name));
      tables[table] = indexRows(rows, keyColumns);
    }
    return tables;
  } finally {
    database.close();
  }
}

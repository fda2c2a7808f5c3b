import type { TableRow } from './rows.ts';
import { type DiffRules, matchesFilter, type ObjectDescription } from './rules.ts';
import type { Tables } from './snapshot.ts';

export interface CreatedObject extends ObjectDescription {
  rows: TableRow[];
  files: string[];
}

export interface GroupedRows {
  objects: CreatedObject[];
  addedByViewing: CreatedObject[];
  /** Added parts of existing objects, such as a permission that was granted to an existing user. */
  attachedRows: TableRow[];
}

/** Assigns every added row to exactly one object, or to `attachedRows`. */
export function groupAddedRows(added: TableRow[], before: Tables, after: Tables, rules: DiffRules): GroupedRows {
  const addedById = new Map(added.map((entry) => [`${entry.table}/${entry.key}`, entry]));

  function describeObject({ table, row }: TableRow) {
    return (rules.tables[table] ?? rules.otherTables)?.describeObject?.(row, after);
  }

  function getParents({ table, row }: TableRow) {
    return (rules.tables[table] ?? rules.otherTables)?.getParents?.(row) ?? [];
  }

  function hasExistingParent(entry: TableRow): boolean {
    const [parent] = getParents(entry);
    return Boolean(parent?.key && before[parent.table]?.[parent.key]);
  }

  function findRoot(entry: TableRow, visited = new Set([entry])): TableRow {
    if (describeObject(entry)) return entry;
    const parent = getParents(entry)
      .map(({ table, key }) => addedById.get(`${table}/${key}`))
      .find((candidate) => candidate && !visited.has(candidate));
    return parent ? findRoot(parent, visited.add(parent)) : entry;
  }

  const grouped: GroupedRows = { objects: [], addedByViewing: [], attachedRows: [] };
  for (const [root, rows] of Map.groupBy(added, (entry) => findRoot(entry))) {
    const description = describeObject(root);
    const object = { type: `${root.table} row`, label: root.key, urls: [], ...description, rows, files: [] };
    if (rules.addedByViewing.some((filter) => matchesFilter(filter, root.table, root.row))) {
      grouped.addedByViewing.push(object);
    } else if (!description && hasExistingParent(root)) {
      grouped.attachedRows.push(...rows);
    } else {
      grouped.objects.push(object);
    }
  }
  return grouped;
}

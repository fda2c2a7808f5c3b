import { Button, Group, Text, VisuallyHidden } from '@mantine/core';
import { type ReactNode, useState } from 'react';

export interface TableColumn<Row> {
  /** Omitted for the actions column. */
  title?: ReactNode;
  cell: (row: Row) => ReactNode;
  /** As narrow as its content. */
  fitContent?: boolean;
  /** Not shown on a narrow screen. */
  desktopOnly?: boolean;
}

interface PagerProps {
  offset: number;
  limit: number;
  hasMore: boolean;
  onChange: (offset: number) => void;
}

export const Pager = ({ offset, limit, hasMore, onChange }: PagerProps) =>
  (offset > 0 || hasMore) && (
    <Group justify="space-between" px="md" py="xs" style={{ borderTop: '1px solid var(--line)' }}>
      <Text c="dimmed">Page {Math.ceil(offset / limit) + 1}</Text>
      <Group gap="xs">
        <Button variant="default" size="xs" disabled={!offset} onClick={() => onChange(Math.max(0, offset - limit))}>
          Previous
        </Button>
        <Button variant="default" size="xs" disabled={!hasMore} onClick={() => onChange(offset + limit)}>
          Next
        </Button>
      </Group>
    </Group>
  );

const ROWS_PER_PAGE = 50;

interface DataTableProps<Row> {
  rows: Row[];
  columns: (TableColumn<Row> | false)[];
  empty?: ReactNode;
  /** Defaults to the row's `id`, or else its index. */
  getRowKey?: (row: Row) => string;
}

/** Paginates `rows` on the client, so that a long list never slows rendering. */
export function DataTable<Row extends object>({ rows, columns, empty, getRowKey }: DataTableProps<Row>) {
  const [requestedOffset, setOffset] = useState(0);
  if (!rows.length) return empty;
  const offset = requestedOffset < rows.length ? requestedOffset : 0;
  const visibleColumns = columns.flatMap((column, key) =>
    column
      ? {
          ...column,
          key,
          cellProps: {
            'data-fit': column.fitContent || !column.title || undefined,
            'data-desktop-only': column.desktopOnly,
          },
        }
      : [],
  );
  return (
    <>
      <table className="table">
        <thead>
          <tr>
            {visibleColumns.map(({ key, title, cellProps }) => (
              <th key={key} {...cellProps}>
                {title ?? <VisuallyHidden>Actions</VisuallyHidden>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.slice(offset, offset + ROWS_PER_PAGE).map((row, index) => (
            <tr key={getRowKey?.(row) ?? ('id' in row ? String(row.id) : offset + index)}>
              {visibleColumns.map(({ key, cell, cellProps }) => (
                <td key={key} {...cellProps}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      <Pager
        offset={offset}
        limit={ROWS_PER_PAGE}
        hasMore={offset + ROWS_PER_PAGE < rows.length}
        onChange={setOffset}
      />
    </>
  );
}

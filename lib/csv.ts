import { stringify } from 'csv-stringify/sync';

export const CSV_CONTENT_TYPE = 'text/csv; charset=utf-8';

/**
 * Formats `rows` as RFC 4180 lines. Text that a spreadsheet would evaluate as a formula gets a leading apostrophe. The
 * first chunk of a file needs `bom`, without which Excel does not decode it as UTF-8.
 */
export const formatCsvRows = (rows: (string | number | null)[][], { bom }: { bom: boolean }) =>
  stringify(rows, { bom, escape_formulas: true, quoted_string: true, record_delimiter: 'windows' });

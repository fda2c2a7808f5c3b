import { formatFieldName } from './field-names.ts';

/** Returns the names of the properties in `value`, at any depth. */
const listFieldNames = (value: unknown): string[] =>
  value && typeof value === 'object'
    ? Object.entries(value).flatMap(([name, item]) => [name, ...listFieldNames(item)])
    : [];

/** Formats a path such as `matcher.paths.1` by its last field and, for a list, the item's position. */
function formatFieldPath(path: string): string {
  const segments = path.split('.');
  const fieldIndex = segments.findLastIndex((segment) => !/^\d+$/.test(segment));
  const itemIndex = segments[fieldIndex + 1];
  return formatFieldName(segments[fieldIndex] ?? path) + (itemIndex ? ` (item ${Number(itemIndex) + 1})` : '');
}

/**
 * Replaces API field names in an error message with labels. Only the fields of `request` are replaced, because the
 * message may also quote the user's own text.
 */
export function formatApiError(message: string, request: unknown): string {
  const fieldNames = new Set(listFieldNames(request));
  return message
    .replace(
      /(?<=^|; )(?<path>\w+(?:\.[\w-]+)*): (?<verb>(?:must|is|has|may) )?/g,
      (text, path: string, verb?: string) => {
        if (!fieldNames.has(path.replace(/\..*/, ''))) return text;
        return `${formatFieldPath(path)}${verb ? ` ${verb}` : ': '}`;
      },
    )
    .replace(/(?<=^|\s)[a-z]+(?:[A-Z][a-z]+)+\b/g, (word) => (fieldNames.has(word) ? formatFieldName(word) : word));
}

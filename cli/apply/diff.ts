import type { ApplyResult, ConfigChange, FieldChange } from '../../contracts/rest/config.ts';
import { formatCount } from '../../lib/format-count.ts';
import { sanitizeForTerminal } from '../terminal.ts';

const ACTION_SIGNS = { add: '+', update: '~', remove: '-' };

const formatValue = (value: unknown) => (value === null ? '(not set)' : String(value));

/** Multi-line text is compared line by line, like a list. */
const toItems = (value: unknown) => (Array.isArray(value) ? value : (value?.toString().trim().split('\n') ?? []));

function formatFieldChange(action: ConfigChange['action'], { field, from, to }: FieldChange): string[] {
  if (to === undefined) return [`${field}: (${action === 'add' ? 'value' : 'changed, values'} not shown)`];
  if (![from, to].some((value) => Array.isArray(value) || String(value).includes('\n')))
    return [`${field}: ${action === 'add' ? '' : `${formatValue(from)} -> `}${formatValue(to)}`];
  const [before, after] = [new Set(toItems(from)), new Set(toItems(to))];
  const lines = [
    ...[...before.difference(after)].map((item) => `  - ${item}`),
    ...[...after.difference(before)].map((item) => `  + ${item}`),
  ];
  return lines.length > 0 ? [`${field}:`, ...lines] : [`${field}: (the order or a hidden part changed)`];
}

function formatSummary({ dryRun, changes }: ApplyResult): string {
  if (changes.length === 0) return 'No changes.';
  const count = formatCount(changes.length, 'change');
  return dryRun ? `Dry run: ${count} to apply. Nothing was changed.` : `Applied ${count}.`;
}

export function formatApplyResult(result: ApplyResult): string[] {
  const { changes, warnings, domain } = result;
  const lines = changes.flatMap(({ action, type, name, fields }) => [
    `${ACTION_SIGNS[action]} ${type} ${name}`,
    ...fields.flatMap((field) => formatFieldChange(action, field)).map((line) => `    ${line}`),
  ]);
  if (lines.length > 0) lines.push('');
  lines.push(...warnings.map((warning) => `Warning: ${warning}.`));
  if (domain && !domain.verified) {
    lines.push(
      `${domain.url} is not verified, so it cannot be tested yet. Publish this DNS record, then apply the file again:`,
      `  ${domain.verification.name}  TXT  "${domain.verification.value}"`,
    );
  }
  return [...lines, formatSummary(result)].map(sanitizeForTerminal);
}

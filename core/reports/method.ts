// The section on how a run tested, which its report and its attestation share.
import type { Attestation } from '../../contracts/report.ts';
import { formatCount } from '../../lib/format-count.ts';
import { createParagraph, dropEmptyFields, formatTimestamp, type ReportField, type Section } from './document.ts';

export const AUTOMATION_STATEMENT =
  'The testing was automated, by Assay. It is not a manual pentest, and it cannot show that there are no other vulnerabilities.';

type RunScope = Pick<Attestation, 'pentest' | 'applications' | 'usedModel'>;

function formatDuration({ startedAt, completedAt }: RunScope['pentest']): string | null {
  if (!startedAt || !completedAt) return null;
  const seconds = Math.max(1, Math.round((Date.parse(completedAt) - Date.parse(startedAt)) / 1000));
  return seconds < 120 ? formatCount(seconds, 'second') : formatCount(Math.round(seconds / 60), 'minute');
}

export const formatRunTitle = ({ applications, pentest }: Omit<RunScope, 'usedModel'>) =>
  applications.map(({ name }) => name).join(', ') || pentest.workspaceName;

export function buildMethodSection(
  { pentest, applications, usedModel }: RunScope,
  extraFields: ReportField[],
): Section {
  const fields = dropEmptyFields([
    ['Workspace', pentest.workspaceName],
    ...applications.flatMap(({ name, origins, environment, roles, partial }): ReportField[] => [
      ['Target', origins.length > 0 ? `${name}: ${origins.join(', ')} (${environment})` : name],
      ['Limited to', partial ? 'Selected endpoints, without the site-wide checks' : ''],
      ['Roles', roles.join(', ') || (origins.length > 0 ? 'None: only anonymous access was tested' : '')],
    ]),
    ['Method', `Automated ${pentest.scanType} testing, ${pentest.scanLevel} depth`],
    ...extraFields,
    ['Started', formatTimestamp(pentest.startedAt)],
    ['Duration', formatDuration(pentest)],
  ]);
  const method = createParagraph(
    'Assay sends probes to endpoints on domains whose ownership was verified by DNS.',
    'It reports a live finding only if a recorded proof shows it against a control.',
    pentest.scanType === 'whitebox' && 'It also analyses the source code; findings from that alone need review.',
    usedModel
      ? 'A language model proposed further tests, under the same rule of proof.'
      : 'No language model was used.',
  );
  return { heading: 'Scope and method', blocks: [{ type: 'fields', fields }, method] };
}

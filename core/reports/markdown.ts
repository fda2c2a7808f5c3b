import { escapeMarkdownInline, escapeMarkdownParagraphs, formatCodeBlock } from '../../lib/markdown-text.ts';
import {
  type Block,
  type ExchangeOutline,
  FINDINGS_HEADING,
  type FindingOutline,
  getCellText,
  type ReportDocument,
  type ReportField,
} from './document.ts';

const renderFields = (fields: ReportField[]) =>
  fields.map(([label, value]) => `- **${label}:** ${escapeMarkdownInline(value)}`).join('\n');

const renderTable = (header: string[], rows: string[][]) =>
  [header, header.map(() => '---'), ...rows.map((row) => row.map(escapeMarkdownInline))]
    .map((row) => `| ${row.join(' | ')} |`)
    .join('\n');

const renderExchange = ({ name, outcome, request, before, highlight, after }: ExchangeOutline) => [
  `##### ${escapeMarkdownInline(`${name} (${outcome})`)}`,
  formatCodeBlock([request, before + highlight + after].filter(Boolean).join('\n\n')),
  ...(highlight ? ['The part that shows the vulnerability:', formatCodeBlock(highlight)] : []),
];

const renderFinding = (finding: FindingOutline) => [
  `### ${escapeMarkdownInline(`${finding.label}: ${finding.name}`)}`,
  escapeMarkdownParagraphs(finding.description),
  renderFields([['Severity', finding.severity], ...finding.fields]),
  '#### Proof',
  escapeMarkdownParagraphs(finding.evidence),
  ...finding.exchanges.flatMap(renderExchange),
  ...(finding.poc ? ['#### Reproduce it', formatCodeBlock(finding.poc, 'sh')] : []),
  '#### Remediation',
  escapeMarkdownParagraphs(finding.remediation),
];

function renderBlock(block: Block): string {
  switch (block.type) {
    case 'paragraph':
    case 'progress':
      return escapeMarkdownInline(block.text);
    case 'subheading':
      return `### ${block.text}`;
    case 'fields':
      return renderFields(block.fields);
    case 'table':
      return renderTable(
        block.columns.map(({ title }) => title),
        block.rows.map((cells) => cells.map(getCellText)),
      );
    case 'code':
      return formatCodeBlock(block.lines.join('\n'));
    case 'note':
      return `**${block.tag}:** ${escapeMarkdownInline(block.text)}`;
  }
}

export function renderMarkdownDocument({ label, title, verdict, sections, findings, footer }: ReportDocument): string {
  const blocks = [
    `# ${escapeMarkdownInline(`${label}: ${title}`)}`,
    `> **${verdict.headline}.** ${escapeMarkdownInline(verdict.detail)}`,
    ...sections.flatMap((section) => [`## ${section.heading}`, ...section.blocks.map(renderBlock)]),
    ...(findings.length > 0 ? [`## ${FINDINGS_HEADING}`, ...findings.flatMap(renderFinding)] : []),
    '---',
    footer,
  ];
  return `${blocks.filter(Boolean).join('\n\n')}\n`;
}

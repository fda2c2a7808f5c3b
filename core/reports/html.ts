import { Html, html } from '../../lib/html.ts';
import {
  type Block,
  type Cell,
  capitalize,
  type ExchangeOutline,
  FINDINGS_HEADING,
  type FindingOutline,
  type ReportDocument,
  type ReportField,
  type Section,
  type Table,
  type Tone,
} from './document.ts';
import { REPORT_STYLESHEET } from './style.ts';

const renderBadge = (tone: Tone | undefined, text: string) => html`<span class="badge ${tone}">${text}</span>`;
// A browser drops the line break that follows <pre>, so one that belongs to the text must come second.
const renderPreformatted = (content: string | Html) => html`<pre>\n${content}</pre>`;
const renderFields = (fields: ReportField[]) =>
  html`<dl>${fields.map(([label, value]) => html`<dt>${label}</dt><dd>${value}</dd>`)}</dl>`;

const renderExchange = ({ name, outcome, request, before, highlight, after }: ExchangeOutline) => html`
<figure>
<figcaption><b>${name}</b> <span class="soft">· ${outcome}</span><code>${request}</code></figcaption>
${before + highlight + after && renderPreformatted(html`${before}${highlight && html`<mark>${highlight}</mark>`}${after}`)}
</figure>`;

const renderFinding = (finding: FindingOutline, index: number) => html`
<article class="card ${finding.counted && finding.severity}" id="finding-${index + 1}">
${renderBadge(finding.severity, capitalize(finding.severity))} <span class="eyebrow">${finding.label}</span>
<h3>${finding.name}</h3>
<p>${finding.description}</p>
${renderFields(finding.fields)}
<h4>Proof</h4>
<p>${finding.evidence}</p>
<div class="exchanges">${finding.exchanges.map(renderExchange)}</div>
${finding.poc && html`<h4>Reproduce it</h4>${renderPreformatted(finding.poc)}`}
<h4>Remediation</h4>
<p>${finding.remediation}</p>
</article>`;

function renderCell(cell: Cell) {
  if (typeof cell === 'string') return cell;
  const { text, tone, findingIndex } = cell;
  return findingIndex === undefined
    ? renderBadge(tone, text)
    : html`<a href="#finding-${findingIndex + 1}">${text}</a>`;
}

/** On a phone, a table of more than two columns shows each row as labelled lines, so that no column is hidden. */
function renderTable({ columns, rows }: Table) {
  const renderRow = (cells: Cell[]) =>
    html`\n<tr>${columns.map(({ title, width }, index) => html`<td class="${width && 'tight'}" data-label="${title}">${renderCell(cells[index] ?? '')}</td>`)}</tr>`;
  return html`<table class="${columns.length > 2 && 'stacked'}">
<thead><tr>${columns.map(({ title }) => html`<th>${title}</th>`)}</tr></thead>
<tbody>${rows.map(renderRow)}</tbody>
</table>`;
}

function renderBlock(block: Block): Html {
  switch (block.type) {
    case 'paragraph':
      return html`<p>${block.text}</p>`;
    case 'subheading':
      return html`<h4>${block.text}</h4>`;
    case 'fields':
      return renderFields(block.fields);
    case 'table':
      return renderTable(block);
    case 'code':
      return renderPreformatted(block.lines.join('\n'));
    case 'note':
      return html`<p class="note">${renderBadge(block.tone, block.tag)} ${block.text}</p>`;
    case 'progress':
      return html`<p><b>${block.text}</b></p><div class="bar ${block.tone}"><div style="width: ${Math.floor(block.ratio * 100)}%"></div></div>`;
  }
}

const renderSection = ({ heading, blocks }: Section) =>
  html`\n<h2>${heading}</h2>\n<div class="card">${blocks.map(renderBlock)}</div>`;

export function renderHtmlDocument({ label, title, verdict, counts, sections, findings, footer }: ReportDocument) {
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${label}: ${title}</title>
<style>${new Html(REPORT_STYLESHEET)}</style>
</head>
<body>
<header><div class="eyebrow">Assay · ${label}</div><h1>${title}</h1></header>
<main>
<div class="card verdict ${verdict.tone}"><strong>${verdict.headline}</strong><p>${verdict.detail}</p></div>
${counts.length > 0 && html`<div class="counts">${counts.map((tile) => html`<div class="card ${tile.count > 0 && tile.tone}"><b>${tile.count.toLocaleString('en-US')}</b>${tile.label}</div>`)}</div>`}
${sections.map(renderSection)}
${findings.length > 0 && html`<h2>${FINDINGS_HEADING}</h2>${findings.map(renderFinding)}`}
</main>
<footer>${footer}</footer>
</body>
</html>
`.text;
}

import type { PeriodReport, RenderRequest, Report } from '../../contracts/report.ts';
import { CSV_CONTENT_TYPE } from '../../lib/csv.ts';
import { buildAttestationDocument } from './attestation.ts';
import { escapeControlCharacters, mapStrings, type ReportDocument } from './document.ts';
import { renderHtmlDocument } from './html.ts';
import { renderMarkdownDocument } from './markdown.ts';
import { buildRunDocument } from './outline.ts';
import { renderPeriodCsv } from './period-csv.ts';
import { buildPeriodDocument } from './period-outline.ts';
import { renderSarifReport } from './sarif.ts';

type AnyReport = RenderRequest['report'];

function buildDocument(report: AnyReport): ReportDocument {
  if (!('kind' in report)) return buildRunDocument(report);
  return report.kind === 'period' ? buildPeriodDocument(report) : buildAttestationDocument(report);
}

const buildEscapedDocument = (report: AnyReport) => mapStrings(buildDocument(report), escapeControlCharacters);

interface ReportRenderer {
  contentType: string;
  render(report: AnyReport): string | Promise<Buffer>;
}

// `RenderRequest` allows `sarif` and `csv` only for the report that each of them takes.
const FORMATS: Record<RenderRequest['format'], ReportRenderer> = {
  html: {
    contentType: 'text/html; charset=utf-8',
    render: (report) => renderHtmlDocument(buildEscapedDocument(report)),
  },
  pdf: {
    contentType: 'application/pdf',
    // Loaded lazily, because the PDF library and its fonts are large.
    render: async (report) => (await import('./pdf/index.ts')).renderPdfDocument(buildEscapedDocument(report)),
  },
  md: {
    contentType: 'text/markdown; charset=utf-8',
    render: (report) => renderMarkdownDocument(buildEscapedDocument(report)),
  },
  json: { contentType: 'application/json; charset=utf-8', render: (report) => `${JSON.stringify(report, null, 2)}\n` },
  sarif: { contentType: 'application/sarif+json', render: (report) => renderSarifReport(report as Report) },
  csv: { contentType: CSV_CONTENT_TYPE, render: (report) => renderPeriodCsv(report as PeriodReport) },
};

export async function renderReport({ report, format }: RenderRequest) {
  const { contentType, render } = FORMATS[format];
  const body = await render(report);
  return { contentType, body: typeof body === 'string' ? Buffer.from(body) : body };
}

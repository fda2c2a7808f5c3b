import type { Block, Cell, ExchangeOutline, FindingOutline, ReportDocument, ReportField, Table } from '../document.ts';
import { REPORT_COLOURS } from '../style.ts';
import { CONTENT_WIDTH, type Column, type Row, renderPages } from './pages.ts';
import type { Paragraph, TextStyle } from './wrap.ts';

const PADDING = 8;
const GUTTER = 4;
const FIELD_LABEL_WIDTH = 70;
const MUTED_COLOUR = '#5b6474';
const BORDER_COLOUR = '#dfe3ea';
const PANEL_COLOUR = '#f3f5f8';

const BODY: TextStyle = { font: 'sans', size: 9, color: '#171b23' };
const MUTED: TextStyle = { ...BODY, color: MUTED_COLOUR };
const SMALL: TextStyle = { ...BODY, size: 8 };
const SMALL_MUTED: TextStyle = { ...MUTED, size: 8 };
const CODE: TextStyle = { ...BODY, font: 'mono', size: 7.5 };
const HIGHLIGHT: TextStyle = { ...CODE, font: 'monoBold', background: '#ffe58a' };
const getBoldStyle = (size: number, color = BODY.color): TextStyle => ({ font: 'sansBold', size, color });

const createColumn = (width: number, ...spans: Paragraph): Column => ({ width, paragraphs: [spans] });

const renderText = (spans: Paragraph, options: Partial<Row> = {}): Row => ({
  columns: [createColumn(CONTENT_WIDTH, ...spans)],
  ...options,
});

const renderParagraph = (text: string) => renderText([[text, BODY]], { marginBottom: 6 });
const renderHeading = (text: string) =>
  renderText([[text, getBoldStyle(14)]], { marginTop: 18, marginBottom: 6, minSpace: 130 });
const renderSubheading = (text: string) =>
  renderText([[text, getBoldStyle(10)]], { marginTop: 12, marginBottom: 4, minSpace: 100 });

/** Shaded boxes, each as wide as one of `columnCount` columns. */
const renderPanels = (panels: Paragraph[][], columnCount = panels.length): Row => ({
  columns: panels.map((paragraphs) => ({
    width: (CONTENT_WIDTH - GUTTER * (columnCount - 1)) / columnCount,
    paragraphs,
  })),
  columnGap: GUTTER,
  paddingX: PADDING,
  paddingY: 6,
  fillColor: PANEL_COLOUR,
  marginBottom: 6,
});

const renderCodeLines = (lines: string[]) => renderPanels([lines.map((line) => [[line, CODE]])]);

const renderFields = (fields: ReportField[]): Row[] =>
  fields.map(([label, value], index) => ({
    columns: [
      createColumn(FIELD_LABEL_WIDTH, [label, MUTED]),
      createColumn(CONTENT_WIDTH - FIELD_LABEL_WIDTH - GUTTER, [value, BODY]),
    ],
    columnGap: GUTTER,
    marginBottom: index === fields.length - 1 ? 7 : 1,
  }));

const renderExchange = ({ name, outcome, request, before, highlight, after }: ExchangeOutline): Paragraph[] => [
  [
    [name, getBoldStyle(8)],
    [` · ${outcome}`, SMALL_MUTED],
  ],
  [[request, { ...CODE, color: MUTED_COLOUR }]],
  [
    [before, CODE],
    [highlight, HIGHLIGHT],
    [after, CODE],
  ],
];

const renderExchanges = (exchanges: ExchangeOutline[]): Row[] =>
  Array.from({ length: Math.ceil(exchanges.length / 2) }, (_, rowIndex) =>
    renderPanels(exchanges.slice(2 * rowIndex, 2 * rowIndex + 2).map(renderExchange), Math.min(2, exchanges.length)),
  );

function renderCell(cell: Cell, width: number): Column {
  if (typeof cell === 'string') return createColumn(width, [cell, SMALL]);
  const { text, tone, findingIndex } = cell;
  if (findingIndex !== undefined) return { ...createColumn(width, [text, SMALL]), link: `finding-${findingIndex}` };
  return createColumn(width, [text, getBoldStyle(8, tone && REPORT_COLOURS[tone])]);
}

function renderTable({ columns, rows }: Table): Row[] {
  const fixedWidth = columns.reduce((sum, { width = 0 }) => sum + width + PADDING, 0);
  const sharedWidth = (CONTENT_WIDTH - fixedWidth) / columns.filter(({ width }) => !width).length;
  const getWidth = (columnIndex: number) => columns[columnIndex]?.width ?? sharedWidth;
  const layout = { columnGap: PADDING, paddingY: 2, borderColor: BORDER_COLOUR };
  const titles = columns.map(({ title }, index) => createColumn(getWidth(index), [title, SMALL_MUTED]));
  const header: Row = { ...layout, columns: titles, minSpace: 40 };
  return [
    header,
    ...rows.map((cells, rowIndex) => ({
      ...layout,
      header,
      columns: cells.map((cell, index) => renderCell(cell, getWidth(index))),
      marginBottom: rowIndex === rows.length - 1 ? 8 : 0,
    })),
  ];
}

const renderFinding = (finding: FindingOutline, findingIndex: number): Row[] => [
  renderText(
    [
      [finding.severity.toUpperCase(), getBoldStyle(9, REPORT_COLOURS[finding.severity])],
      [`  ${finding.label}`, MUTED],
    ],
    { minSpace: Number.POSITIVE_INFINITY, destination: `finding-${findingIndex}` },
  ),
  renderText([[finding.name, getBoldStyle(14)]], { marginTop: 2, marginBottom: 8 }),
  renderParagraph(finding.description),
  ...renderFields(finding.fields),
  renderSubheading('Proof'),
  renderParagraph(finding.evidence),
  ...renderExchanges(finding.exchanges),
  ...(finding.poc ? [renderSubheading('Reproduce it'), renderCodeLines(finding.poc.split('\n'))] : []),
  renderSubheading('Remediation'),
  renderParagraph(finding.remediation),
];

function renderBlock(block: Block): Row | Row[] {
  switch (block.type) {
    case 'paragraph':
    case 'progress':
      return renderParagraph(block.text);
    case 'subheading':
      return renderSubheading(block.text);
    case 'fields':
      return renderFields(block.fields);
    case 'table':
      return renderTable(block);
    case 'code':
      return renderCodeLines(block.lines);
    case 'note': {
      const tagStyle = getBoldStyle(9, block.tone ? REPORT_COLOURS[block.tone] : MUTED_COLOUR);
      return renderText(
        [
          [`${block.tag}: `, tagStyle],
          [block.text, BODY],
        ],
        { marginBottom: 3 },
      );
    }
  }
}

function renderRows({ label, title, verdict, counts, sections, findings }: ReportDocument): Row[] {
  const tiles = counts.map(({ label: text, count, tone }): Paragraph[] => [
    [[count.toLocaleString('en-US'), getBoldStyle(20, count > 0 && tone ? REPORT_COLOURS[tone] : MUTED_COLOUR)]],
    [[text, MUTED]],
  ]);
  return [
    renderText([[`Assay · ${label}`, MUTED]]),
    renderText([[title, getBoldStyle(22)]], { marginTop: 2, marginBottom: 12 }),
    renderPanels([[[[verdict.headline, getBoldStyle(12, REPORT_COLOURS[verdict.tone])]], [[verdict.detail, BODY]]]]),
    ...(tiles.length > 0 ? [renderPanels(tiles)] : []),
    ...sections.flatMap(({ heading, blocks }) => [renderHeading(heading), ...blocks.flatMap(renderBlock)]),
    ...findings.flatMap(renderFinding),
  ];
}

export const renderPdfDocument = (document: ReportDocument): Promise<Buffer> =>
  renderPages(renderRows(document), [document.footer, { ...MUTED, size: 7 }], {
    Title: document.label,
    Creator: 'Assay',
    CreationDate: new Date(document.generatedAt),
  });

import PDFDocument from 'pdfkit';
import { FONT_PATHS } from './characters.ts';
import { createFontLoader, type PdfFont } from './fonts.ts';
import { type Line, type Paragraph, type TextStyle, wrapParagraph } from './wrap.ts';

// Lengths are in points, from the top left corner of an A4 page.
export const CONTENT_WIDTH = 499;
const LEFT = 48;
const TOP = 52;
const BOTTOM = 786;
const FOOTER_TOP = 806;
const PAGE_NUMBER_WIDTH = 60;
/** A row up to this height moves to the next page instead of being split. */
const MAX_UNSPLIT_HEIGHT = 80;
/** Multiples of the font size. */
const LINE_HEIGHT = 1.45;
const ASCENT = 1.05;

export interface Column {
  width: number;
  paragraphs: Paragraph[];
  /** The `destination` of the row that a click goes to. */
  link?: string;
}

/** Columns side by side. A row that is too high continues on the next page. */
export interface Row {
  columns: Column[];
  columnGap?: number;
  paddingX?: number;
  paddingY?: number;
  marginTop?: number;
  marginBottom?: number;
  fillColor?: string;
  /** The colour of a line under the row. */
  borderColor?: string;
  /** The row starts a new page if less than this height is left. */
  minSpace?: number;
  /** Is repeated above the row when that starts or continues on a new page. */
  header?: Row;
  destination?: string;
}

interface Page {
  operators: string[];
  fonts: Set<PdfFont>;
  /** The style that the operators have selected, which a further fragment need not repeat. */
  currentStyle?: TextStyle;
  /** Calls to make once this is the document's current page. */
  annotations: (() => void)[];
}

const formatNumber = (value: number) => Math.round(value * 100) / 100;
const colorOperators = new Map<string, string>();
const buildColorOperator = (color: string) =>
  `${[...Buffer.from(color.slice(1), 'hex')].map((channel) => (channel / 255).toFixed(3)).join(' ')} rg`;
const getColorOperator = (color: string) => colorOperators.getOrInsertComputed(color, buildColorOperator);
const measureLines = (lines: Line[]) => lines.reduce((sum, { fontSize }) => sum + fontSize * LINE_HEIGHT, 0);

function drawRectangle(page: Page, color: string, ...box: [x: number, y: number, width: number, height: number]) {
  page.operators.push(`${getColorOperator(color)} ${box.map(formatNumber).join(' ')} re f`);
  page.currentStyle = undefined;
}

function drawLines(page: Page, lines: Line[], left: number, top: number) {
  let y = top;
  for (const { fragments, fontSize } of lines) {
    for (const { style, font, hex, offset, width } of fragments) {
      if (style.background) drawRectangle(page, style.background, left + offset, y, width, fontSize * LINE_HEIGHT);
      if (style !== page.currentStyle) {
        page.operators.push(`${getColorOperator(style.color)} /${font.id} ${style.size} Tf`);
        page.fonts.add(font);
        page.currentStyle = style;
      }
      // PDFKit flips the page's y axis, so the text matrix flips it back.
      const matrix = `1 0 0 -1 ${formatNumber(left + offset)} ${formatNumber(y + fontSize * ASCENT)} Tm`;
      page.operators.push(`BT ${matrix} <${hex}> Tj ET`);
    }
    y += fontSize * LINE_HEIGHT;
  }
}

/** Removes and returns the first of `lines` that fit in `maxHeight`. */
function takeLines(lines: Line[], maxHeight: number): Line[] {
  let height = 0;
  const overflowIndex = lines.findIndex(({ fontSize }) => {
    height += fontSize * LINE_HEIGHT;
    return height > maxHeight;
  });
  return lines.splice(0, overflowIndex < 0 ? lines.length : overflowIndex);
}

/** Lays `rows` out from top to bottom, with `footer` and the page number on each page. */
export async function renderPages(
  rows: Row[],
  footer: [text: string, style: TextStyle],
  info: PDFKit.DocumentInfo,
): Promise<Buffer> {
  const pdf = new PDFDocument({ size: 'A4', autoFirstPage: false, font: FONT_PATHS.sans, info });
  const getFont = createFontLoader(pdf);
  const pages: Page[] = [];
  let y = TOP;
  let page = startPage();

  function startPage(): Page {
    const newPage: Page = { operators: [], fonts: new Set(), annotations: [] };
    pages.push(newPage);
    y = TOP;
    return newPage;
  }

  function breakPage({ header }: Row) {
    page = startPage();
    if (header) placeRow(header);
  }

  /** Draws as much of `linesByColumn` as fits on the page, and removes that from it. */
  function drawRowPart(row: Row, linesByColumn: Line[][]) {
    const { columns, columnGap = 0, paddingX = 0, paddingY = 0, fillColor, borderColor } = row;
    const visibleLines = linesByColumn.map((lines) => takeLines(lines, BOTTOM - y - 2 * paddingY));
    const height = Math.max(...visibleLines.map(measureLines)) + 2 * paddingY;
    let x = LEFT;
    for (const [index, { width, link }] of columns.entries()) {
      const box = [x, y, width, height] as const;
      if (fillColor) drawRectangle(page, fillColor, ...box);
      if (link) page.annotations.push(() => pdf.goTo(...box, link));
      drawLines(page, visibleLines[index] ?? [], x + paddingX, y + paddingY);
      x += width + columnGap;
    }
    y += height;
    if (borderColor) drawRectangle(page, borderColor, LEFT, y, CONTENT_WIDTH, 0.5);
  }

  function placeRow(row: Row) {
    const { columns, paddingX = 0, paddingY = 0, marginTop = 0, marginBottom = 0, minSpace = 0, destination } = row;
    const linesByColumn = columns.map(({ width, paragraphs }) =>
      paragraphs.flatMap((paragraph) => wrapParagraph(paragraph, width - 2 * paddingX, getFont)),
    );
    const height = Math.max(...linesByColumn.map(measureLines)) + 2 * paddingY;
    if (y + marginTop + Math.max(minSpace, Math.min(height, MAX_UNSPLIT_HEIGHT)) > BOTTOM) breakPage(row);
    else y += marginTop;
    if (destination) page.annotations.push(() => pdf.addNamedDestination(destination));
    drawRowPart(row, linesByColumn);
    while (linesByColumn.some((lines) => lines.length > 0)) {
      breakPage(row);
      drawRowPart(row, linesByColumn);
    }
    y += marginBottom;
  }

  for (const row of rows) placeRow(row);

  const footerLines = wrapParagraph([footer], CONTENT_WIDTH - PAGE_NUMBER_WIDTH, getFont);
  for (const [index, finishedPage] of pages.entries()) {
    const numberLines = wrapParagraph([[`${index + 1} / ${pages.length}`, footer[1]]], CONTENT_WIDTH, getFont);
    drawLines(finishedPage, footerLines, LEFT, FOOTER_TOP);
    drawLines(finishedPage, numberLines, LEFT + CONTENT_WIDTH - (numberLines[0]?.width ?? 0), FOOTER_TOP);
    pdf.addPage();
    pdf.page.write(Buffer.from(`${finishedPage.operators.join('\n')}\n`, 'latin1'));
    for (const font of finishedPage.fonts) font.addToCurrentPage();
    for (const addAnnotation of finishedPage.annotations) addAnnotation();
  }
  pdf.end();
  return Buffer.concat(await Array.fromAsync(pdf as AsyncIterable<Buffer>));
}

// PDFKit's `text` shapes and positions every word, which took most of a long report's CPU time. These fonts encode
// each character once, without kerning or ligatures. This is the only file that uses PDFKit's private `_font`.
import { FONT_PATHS, type FontName } from './characters.ts';

interface EmbeddedFont {
  id: string;
  ref(): PDFKit.PDFKitReference;
  /** Adds the glyphs to the embedded subset, and returns their hexadecimal ids and their positions. */
  encode(text: string): [string[], { advanceWidth: number }[]];
}

/** `width` is in thousandths of the font size. */
export interface GlyphRun {
  hex: string;
  width: number;
}

/** Letters whose form or order depends on their neighbours. */
const NEEDS_SHAPING = /[\p{Script=Arabic}\p{Mark}]/u;

function openFont(pdf: PDFKit.PDFDocument, name: FontName) {
  const { _font: font } = pdf.font(FONT_PATHS[name]) as unknown as { _font: EmbeddedFont };
  const runsByText = new Map<string, GlyphRun>();

  function shapeText(text: string): GlyphRun {
    const [ids, positions] = font.encode(text);
    return { hex: ids.join(''), width: positions.reduce((sum, { advanceWidth }) => sum + advanceWidth, 0) };
  }

  function concatenateGlyphs(word: string): GlyphRun {
    const runs = [...word].map((char) => runsByText.getOrInsertComputed(char, shapeText));
    return { hex: runs.map(({ hex }) => hex).join(''), width: runs.reduce((sum, { width }) => sum + width, 0) };
  }

  const buildRun = (word: string) => (NEEDS_SHAPING.test(word) ? shapeText(word) : concatenateGlyphs(word));

  return {
    id: font.id,
    encodeWord: (word: string) => runsByText.getOrInsertComputed(word, buildRun),
    addToCurrentPage() {
      pdf.page.fonts[font.id] = font.ref();
    },
  };
}
export type PdfFont = ReturnType<typeof openFont>;

/** Returns a function that opens each font at its first use, so that `pdf` embeds no other. */
export function createFontLoader(pdf: PDFKit.PDFDocument): (name: FontName) => PdfFont {
  const fonts = new Map<FontName, PdfFont>();
  return (name) => fonts.getOrInsertComputed(name, () => openFont(pdf, name));
}

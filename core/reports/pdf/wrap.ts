import { type FontName, sanitizePdfText } from './characters.ts';
import type { GlyphRun, PdfFont } from './fonts.ts';

/** Colours are `#rrggbb`. */
export interface TextStyle {
  font: FontName;
  size: number;
  color: string;
  background?: string;
}

export type Span = [text: string, style: TextStyle];
export type Paragraph = Span[];

/** The part of a span that is on one line. Lengths are in points. */
export interface Fragment {
  style: TextStyle;
  font: PdfFont;
  hex: string;
  offset: number;
  width: number;
}

export interface Line {
  fragments: Fragment[];
  width: number;
  /** The size of the paragraph's largest font. */
  fontSize: number;
}

/** A line break, or a word with the space after it. A further space is a token of its own. */
const TOKEN_PATTERN = /\n|[^ \n]+ ?| /g;

/** Breaks `paragraph` into lines of at most `maxWidth`: at spaces, and within a word only if it fits on no line. */
export function wrapParagraph(paragraph: Paragraph, maxWidth: number, getFont: (name: FontName) => PdfFont): Line[] {
  const fontSize = Math.max(...paragraph.map(([, { size }]) => size));
  let line: Line = { fragments: [], width: 0, fontSize };
  const lines = [line];

  function startLine() {
    line = { fragments: [], width: 0, fontSize };
    lines.push(line);
  }

  function appendRun(style: TextStyle, font: PdfFont, run: GlyphRun) {
    const width = (run.width * style.size) / 1000;
    if (line.width > 0 && line.width + width > maxWidth) startLine();
    const last = line.fragments.at(-1);
    if (last?.style === style) {
      last.hex += run.hex;
      last.width += width;
    } else line.fragments.push({ style, font, hex: run.hex, offset: line.width, width });
    line.width += width;
  }

  for (const [text, style] of paragraph) {
    for (const token of sanitizePdfText(text).match(TOKEN_PATTERN) ?? []) {
      if (token === '\n') {
        startLine();
        continue;
      }
      const font = getFont(style.font);
      const run = font.encodeWord(token);
      if ((run.width * style.size) / 1000 <= maxWidth) appendRun(style, font, run);
      else for (const char of token) appendRun(style, font, font.encodeWord(char));
    }
  }
  return lines;
}

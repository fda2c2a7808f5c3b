import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { type Font, openSync } from 'fontkit';

const fontDirectory = join(dirname(createRequire(import.meta.url).resolve('dejavu-fonts-ttf/package.json')), 'ttf');

export const FONT_PATHS = {
  sans: join(fontDirectory, 'DejaVuSans.ttf'),
  sansBold: join(fontDirectory, 'DejaVuSans-Bold.ttf'),
  mono: join(fontDirectory, 'DejaVuSansMono.ttf'),
  monoBold: join(fontDirectory, 'DejaVuSansMono-Bold.ttf'),
};
export type FontName = keyof typeof FONT_PATHS;

const fontFaces = Object.values(FONT_PATHS).map((path) => openSync(path) as Font);

/** About two pages. It limits the number of pages that one response of a target can fill. */
const MAX_TEXT_LENGTH = 10_000;

const truncateText = (text: string) =>
  text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)} [cut here; the HTML report has the rest]` : text;

/** Writes a character that a font lacks as its code point, because it would otherwise render as an empty box. */
const escapeMissingGlyphs = (text: string) =>
  text.replaceAll('\t', '  ').replace(/[^\n -~]/gu, (char) => {
    const code = char.codePointAt(0) ?? 0;
    const hasGlyph = fontFaces.every((face) => face.hasGlyphForCodePoint(code));
    return hasGlyph ? char : `[U+${code.toString(16).toUpperCase().padStart(4, '0')}]`;
  });

export const sanitizePdfText = (text: string): string => escapeMissingGlyphs(truncateText(text));

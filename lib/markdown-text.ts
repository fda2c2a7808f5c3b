/** Text on one line that Markdown shows as it is: no markup, link, mention or table cell comes of it. */
export const escapeMarkdownInline = (text: string): string =>
  text
    .trim()
    .replace(/\s+/g, ' ')
    .replace(/[\\`*_[\]<>|&~#@$]|:(?=\S)|(?<=www)\.|^[-+=]|(?<=^\d+)[.)]/gi, '\\$&');

export const escapeMarkdownParagraphs = (text: string): string =>
  text.split('\n').map(escapeMarkdownInline).filter(Boolean).join('\n\n');

/** A fenced block whose fence is longer than any run of backticks inside it. */
export function formatCodeBlock(text: string, language = 'text'): string {
  const longest = (text.match(/`+/g) ?? []).reduce((maxLength, run) => Math.max(maxLength, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}

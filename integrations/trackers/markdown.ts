import type { TicketBlock } from '../../contracts/trackers.ts';
import { escapeMarkdownInline, escapeMarkdownParagraphs, formatCodeBlock } from '../../lib/markdown-text.ts';

/**
 * Trackers detect mentions and references after decoding escapes, so a zero-width space is inserted to disable them.
 */
export const escapeMentions = (text: string) => text.replace(/[@#](?=\w)|!(?=\d)/g, '$&\u200b');

function renderBlock(block: TicketBlock): string {
  if (block.kind === 'code') return formatCodeBlock(block.text);
  const text = escapeMentions(block.text);
  if (block.kind === 'link') return `[${escapeMarkdownInline(text)}](<${block.url}>)`;
  return block.kind === 'heading' ? `### ${escapeMarkdownInline(text)}` : escapeMarkdownParagraphs(text);
}

export const toMarkdown = (blocks: TicketBlock[]) => blocks.map(renderBlock).join('\n\n');

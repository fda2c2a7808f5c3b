import type { ModelMessage } from 'ai';

/** Fewer characters than any tokeniser gets into a token of ordinary text, so that estimates err on the high side. */
const CHARACTERS_PER_TOKEN = 3;

export const estimateTokens = (value: unknown) => Math.ceil(JSON.stringify(value).length / CHARACTERS_PER_TOKEN);

/** Keeps `length` characters of `text`: four fifths from its start and one fifth from its end. */
export function truncateMiddle(text: string, length: number): string {
  if (text.length <= length) return text;
  const tailLength = Math.floor(length / 5);
  return `${text.slice(0, length - tailLength)}\n[${text.length - length} characters left out]\n${text.slice(text.length - tailLength)}`.toWellFormed();
}

/** Anthropic caches up to a marked message. The other providers cache a repeated prefix by themselves. */
export const CACHE_BREAKPOINT = { anthropic: { cacheControl: { type: 'ephemeral' } } };

export const addCacheBreakpoint = (messages: ModelMessage[]): ModelMessage[] =>
  messages.map((message, index) =>
    index === messages.length - 1 ? { ...message, providerOptions: CACHE_BREAKPOINT } : message,
  );

const STUB_LENGTH = 300;

/**
 * Shortens a conversation: older tool results are cut to `STUB_LENGTH`, and user messages and the last tool result are
 * halved.
 */
export function compactMessages(messages: ModelMessage[]): ModelMessage[] {
  return messages.map((message, index): ModelMessage => {
    if (message.role === 'user' && typeof message.content === 'string') {
      return {
        ...message,
        content: truncateMiddle(message.content, Math.max(STUB_LENGTH, message.content.length >> 1)),
      };
    }
    if (message.role !== 'tool') return message;
    const content = message.content.map((part) => {
      if (part.type !== 'tool-result' || part.output.type !== 'text') return part;
      const { value } = part.output;
      const length = index === messages.length - 1 ? value.length >> 1 : 0;
      return { ...part, output: { ...part.output, value: truncateMiddle(value, Math.max(STUB_LENGTH, length)) } };
    });
    return { ...message, content };
  });
}

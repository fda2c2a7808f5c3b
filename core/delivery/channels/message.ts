import type { Severity } from '../../../contracts/common.ts';

/** With `MAX_TEXT_LENGTH`, this keeps a Teams card under its limit of 28 KB. */
export const MAX_MESSAGE_ISSUES = 15;
const MAX_TEXT_LENGTH = 200;

export interface MessageIssue {
  label: string;
  url: string;
  severity: Severity;
  /** What happened to it, such as `New` or `Reopened`. Never untrusted text. */
  note: string;
  title: string;
}

/** A provider-independent message. `createMessage` has neutralized its untrusted text. */
export interface ChannelMessage {
  /** Holds only labels and counts, because it is also the email's subject and the chat notification. */
  title: string;
  lines: string[];
  issues: MessageIssue[];
  /** Says how many issues were omitted. */
  footer: string | null;
  link: { label: string; url: string };
}

/**
 * Returns `text` as one line in which no chat or mail client finds a mention or a link. Clients link bare URLs, hosts
 * and addresses even in plain text, so these are defanged, as in `https[:]//example[.]com`. Angle brackets are replaced
 * because a Teams workflow turns `<at>` into a mention wherever it appears.
 */
export function neutralizeText(text: string): string {
  const defanged = text
    .slice(0, MAX_TEXT_LENGTH * 10)
    .toWellFormed()
    .replace(/\p{Cf}/gu, '')
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
    .replace(/[@＠]|[.。．｡](?=[^\s.])|:(?=\S)|\\(?=\\)/g, '[$&]')
    .replaceAll('<', '‹')
    .replaceAll('>', '›');
  const characters = [...defanged];
  return characters.length > MAX_TEXT_LENGTH ? `${characters.slice(0, MAX_TEXT_LENGTH - 1).join('')}…` : defanged;
}

type MessageDraft = Pick<ChannelMessage, 'title' | 'link'> & Partial<Pick<ChannelMessage, 'lines' | 'issues'>>;

export function createMessage({ lines = [], issues = [], ...trustedFields }: MessageDraft): ChannelMessage {
  const listedIssues = issues.slice(0, MAX_MESSAGE_ISSUES);
  const omittedCount = issues.length - listedIssues.length;
  return {
    ...trustedFields,
    lines: lines.map(neutralizeText).filter(Boolean),
    issues: listedIssues.map((issue) => ({ ...issue, title: neutralizeText(issue.title) })),
    footer: omittedCount > 0 ? `And ${omittedCount.toLocaleString('en-US')} more.` : null,
  };
}

/** The bold text between an issue's label and its title, such as `High · New`. */
export const formatIssueTags = ({ severity, note }: MessageIssue) =>
  `${severity.charAt(0).toUpperCase()}${severity.slice(1)} · ${note}`;

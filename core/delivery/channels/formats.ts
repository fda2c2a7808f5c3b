// Each provider's payload. All use elements whose text is literal, so no untrusted text is parsed as markup.
import { html } from '../../../lib/html.ts';
import { type ChannelMessage, formatIssueTags, type MessageIssue } from './message.ts';

/** Block Kit. Slack parses neither mrkdwn nor mentions in the `text` elements of a `rich_text` block. */
export function buildSlackPayload({ title, lines, issues, footer, link }: ChannelMessage) {
  const buildSection = (...elements: object[]) => ({ type: 'rich_text_section', elements });
  const buildIssueSection = (issue: MessageIssue) =>
    buildSection(
      { type: 'link', url: issue.url, text: issue.label },
      { type: 'text', text: ` ${formatIssueTags(issue)}`, style: { bold: true } },
      { type: 'text', text: ` ${issue.title}` },
    );
  const elements = [
    ...lines.map((text) => buildSection({ type: 'text', text })),
    ...(issues.length ? [{ type: 'rich_text_list', style: 'bullet', elements: issues.map(buildIssueSection) }] : []),
    ...(footer ? [buildSection({ type: 'text', text: footer })] : []),
    buildSection({ type: 'link', url: link.url, text: link.label }),
  ];
  return {
    text: title,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      { type: 'header', text: { type: 'plain_text', text: title } },
      { type: 'rich_text', elements },
    ],
  };
}

/** An Adaptive Card in the envelope that a Teams workflow expects. A `TextRun`, unlike a `TextBlock`, has no Markdown. */
export function buildTeamsPayload({ title, lines, issues, footer, link }: ChannelMessage) {
  const buildBlock = (...runs: object[]) => ({
    type: 'RichTextBlock',
    inlines: runs.map((run) => ({ type: 'TextRun', ...run })),
  });
  const body = [
    buildBlock({ text: title, size: 'Medium', weight: 'Bolder' }),
    ...lines.map((text) => buildBlock({ text })),
    ...issues.map((issue) =>
      buildBlock(
        { text: issue.label, color: 'Accent', selectAction: { type: 'Action.OpenUrl', url: issue.url } },
        { text: ` ${formatIssueTags(issue)}`, weight: 'Bolder' },
        { text: ` ${issue.title}` },
      ),
    ),
    ...(footer ? [buildBlock({ text: footer })] : []),
  ];
  const content = {
    $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
    type: 'AdaptiveCard',
    version: '1.2',
    msteams: { width: 'Full' },
    body,
    actions: [{ type: 'Action.OpenUrl', title: link.label, url: link.url }],
  };
  return {
    type: 'message',
    attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content }],
  };
}

export function buildEmailContent({ title, lines, issues, footer, link }: ChannelMessage) {
  const paragraphs = [
    title,
    lines.join('\n'),
    ...issues.map((issue) => `${issue.label} (${formatIssueTags(issue)}) ${issue.title}\n${issue.url}`),
    footer,
    `${link.label}: ${link.url}`,
  ];
  const renderIssue = (issue: MessageIssue) =>
    html`<li><a href="${issue.url}">${issue.label}</a> <b>${formatIssueTags(issue)}</b> ${issue.title}</li>`;
  return {
    subject: `[Assay] ${title}`,
    text: `${paragraphs.filter(Boolean).join('\n\n')}\n`,
    html: html`<!doctype html>
<html lang="en"><body style="font: 15px/1.5 system-ui, sans-serif">
<h2>${title}</h2>
${lines.map((line) => html`<p>${line}</p>`)}
${issues.length > 0 && html`<ul>${issues.map(renderIssue)}</ul>`}
${footer && html`<p>${footer}</p>`}
<p><a href="${link.url}">${link.label}</a></p>
</body></html>`.text,
  };
}

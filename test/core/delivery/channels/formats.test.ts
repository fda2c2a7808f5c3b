import * as fc from 'fast-check';
import { DomUtils, parseDocument } from 'htmlparser2';
import { marked } from 'marked';
import { buildEmailContent, buildSlackPayload, buildTeamsPayload } from '../../../../core/delivery/channels/formats.ts';
import { createMessage, neutralizeText } from '../../../../core/delivery/channels/message.ts';

const ISSUE_URL = 'https://assay.example.com/w/shop/issues/VULN-1';
const RUN_URL = 'https://assay.example.com/w/shop/pentests/1';
// biome-ignore format: one kind a line
const FRAGMENTS = [
  '<!channel>', '<@U123>', '@here', '<at>ann@example.com</at>',
  '<https://evil.example|here>', 'https', ':', '//', 'www', '.', '。', 'evil.com', '10.1.2.3', 'mailto:a', '\\\\host',
  '<a href="x">', '&lt;', '{{DATE(2017-02-14T06:00:00Z)}}', '\r\nBcc: a@b.example',
  '\u200b', '\u202e', '\0', '\ud800', '😀', ' ', 'a',
];
const untrustedText = fc.array(fc.constantFrom(...FRAGMENTS), { maxLength: 10 }).map((parts) => `x${parts.join('')}`);

const buildMessage = (text, issueCount = 1) =>
  createMessage({
    title: 'PEN-1 completed',
    lines: [text, text, text],
    issues: Array(issueCount).fill({ label: 'VULN-1', url: ISSUE_URL, severity: 'high', note: 'New', title: text }),
    link: { label: 'Open PEN-1', url: RUN_URL },
  });
const listLinks = (markup) =>
  DomUtils.getElementsByTagName('a', parseDocument(markup)).map(({ attribs }) => attribs.href);
const serializeWithoutText = (payload) => JSON.stringify(payload, (key, value) => (key === 'text' ? '' : value));

test('neutralized text stays readable', () => {
  expect(neutralizeText('SQL injection in "q": see GET /a/{id}. Now.')).toBe(
    'SQL injection in "q": see GET /a/{id}. Now.',
  );
  expect(neutralizeText('<!here> https://evil.example\n@ann')).toBe('‹!here› https[:]//evil[.]example [@]ann');
});

test('untrusted text adds no mention, link or element to any format', async () => {
  await fc.assert(
    fc.property(untrustedText, (text) => {
      const neutralized = neutralizeText(text);
      expect(neutralized).not.toMatch(/[<>\p{C}]|@\w|\w[.。]\w|:[\w/]|\\\\/u);
      // GitHub Flavored Markdown stands in for a client that links bare URLs and addresses.
      expect(listLinks(marked.parse(neutralized))).toEqual([]);
      for (const buildPayload of [buildSlackPayload, buildTeamsPayload])
        expect(serializeWithoutText(buildPayload(buildMessage(text)))).toBe(
          serializeWithoutText(buildPayload(buildMessage('plain'))),
        );
      const email = buildEmailContent(buildMessage(text));
      expect(email.subject).toBe('[Assay] PEN-1 completed');
      expect(listLinks(email.html)).toEqual([ISSUE_URL, RUN_URL]);
      expect(email.text.match(/\w+:\/\/\S*/g)).toEqual([ISSUE_URL, RUN_URL]);
    }),
    { seed: 19, numRuns: 300 },
  );
});

test("the largest message fits Teams' limit of 28 KB", () => {
  const payload = buildTeamsPayload(buildMessage('😀'.repeat(100_000), 1000));
  expect(Buffer.byteLength(JSON.stringify(payload))).toBeLessThan(21_000);
});

import { ActionIcon, Box, Group, Text, Tooltip } from '@mantine/core';
import { Check, CircleCheck, Copy, Info, TriangleAlert } from 'lucide-react';
import { Fragment, type ReactNode, useRef, useState } from 'react';
import type { Severity } from '../../contracts/common.ts';
import { showNotification } from '../client/hooks.ts';
import { sanitizeHttpUrl } from '../client/navigation.ts';
import { formatLabel, formatRelativeTime } from './format.ts';

export type Tone = 'red' | 'orange' | 'yellow' | 'blue' | 'green' | 'gray';

export const SEVERITY_TONES: Record<Severity, Tone> = {
  critical: 'red',
  high: 'orange',
  medium: 'yellow',
  low: 'blue',
};

// biome-ignore format: one tone a line
const STATUS_TONES: [Tone, string[]][] = [
  ['red', ['failed', 'error', 'still-vulnerable', 'dead-lettered']],
  ['orange', ['open']],
  ['yellow', ['in-review', 'unverified', 'stale', 'incomplete', 'failing']],
  ['blue', ['running', 'in-progress', 'pending']],
  ['green', ['completed', 'resolved', 'fixed', 'success', 'verified', 'active', 'enabled', 'synced', 'complete']],
];

export const Tag = ({ tone = 'gray', children }: { tone?: Tone; children: ReactNode }) => (
  <span className="tag" data-tone={tone}>
    {children}
  </span>
);

export const SeverityTag = ({ severity }: { severity: Severity }) => (
  <Tag tone={SEVERITY_TONES[severity]}>{formatLabel(severity)}</Tag>
);

export const StatusBadge = ({ status }: { status: string }) => (
  <span className="state" data-tone={STATUS_TONES.find(([, statuses]) => statuses.includes(status))?.[0] ?? 'gray'}>
    {formatLabel(status)}
  </span>
);

export function Notice({ tone, title, children }: { tone: Tone; title?: string; children?: ReactNode }) {
  const Icon = { red: TriangleAlert, yellow: TriangleAlert, green: CircleCheck }[tone as string] ?? Info;
  return (
    <div className="notice" data-tone={tone} role={tone === 'red' ? 'alert' : undefined}>
      <Icon />
      <Box flex={1} miw={0}>
        {title && <Text fw={600}>{title}</Text>}
        {children}
      </Box>
    </div>
  );
}

export const SecondaryText = ({ children }: { children: ReactNode }) => (
  <Text component="div" size="xs" c="dimmed" mt={2}>
    {children}
  </Text>
);

export const Mono = ({ children }: { children: ReactNode }) => <span className="mono">{children}</span>;

export const RelativeTime = ({ time, fallback = '–' }: { time: string | null; fallback?: string }) =>
  time ? (
    <time dateTime={time} title={new Date(time).toLocaleString()}>
      {formatRelativeTime(time)}
    </time>
  ) : (
    fallback
  );

export const ExternalLink = ({ url, children }: { url: string | null; children: ReactNode }) =>
  sanitizeHttpUrl(url) ? (
    <a className="link" href={sanitizeHttpUrl(url)} target="_blank" rel="noreferrer">
      {children}
    </a>
  ) : (
    children
  );

/** Renders `text` with each occurrence of `highlight` wrapped in `<mark>`. */
export function HighlightedText({
  text,
  highlight,
  ignoreCase,
}: {
  text: string;
  highlight?: string;
  ignoreCase?: boolean;
}) {
  if (!highlight) return text;
  const pattern = new RegExp(`(${highlight.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')})`, ignoreCase ? 'i' : '');
  // biome-ignore lint/suspicious/noArrayIndexKey: the parts of a text have no other identity
  return text.split(pattern).map((part, index) => (index % 2 ? <mark key={index}>{part}</mark> : part));
}

/**
 * A text block with a copy button. The clipboard API is unavailable over plain HTTP, so there the button selects the
 * text.
 */
export function CopyableText({ label, text, children = text }: { label: string; text: string; children?: ReactNode }) {
  const preRef = useRef<HTMLPreElement>(null);
  const [copied, setCopied] = useState(false);
  async function copyText() {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(true);
      setTimeout(setCopied, 1500, false);
    } catch {
      getSelection()?.selectAllChildren(preRef.current as Node);
      showNotification('The text is selected. Press Ctrl+C or ⌘C to copy it.');
    }
  }
  return (
    <div>
      <Group justify="space-between" mb={4} wrap="nowrap">
        <Text fw={500}>{label}</Text>
        <Tooltip label={copied ? 'Copied' : 'Copy'}>
          <ActionIcon variant="subtle" color="gray" aria-label={`Copy: ${label}`} onClick={copyText}>
            {copied ? <Check /> : <Copy />}
          </ActionIcon>
        </Tooltip>
      </Group>
      <pre className="code" ref={preRef}>
        {children}
      </pre>
    </div>
  );
}

/** Renders label and value pairs, omitting those without a value. */
export const DescriptionList = ({ items }: { items: Record<string, ReactNode> }) => (
  <dl className="description-list">
    {Object.entries(items).map(
      ([name, value]) =>
        (value || value === 0) && (
          <Fragment key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </Fragment>
        ),
    )}
  </dl>
);

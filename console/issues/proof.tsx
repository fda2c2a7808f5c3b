import { Group, SimpleGrid, Stack, Text, Title } from '@mantine/core';
import type { Observation } from '../../contracts/finding.ts';
import type { ProofStep } from '../../contracts/proof.ts';
import { formatPlaceholder } from '../../contracts/proof.ts';
import type { IssueDetail } from '../../contracts/rest/issues.ts';
import { formatLabel } from '../ui/format.ts';
import { Panel } from '../ui/layout.tsx';
import { CopyableText, HighlightedText, Tag } from '../ui/text.tsx';
import { createPlaceholderFormatter } from './placeholders.ts';

interface HttpExchangeProps {
  step: ProofStep;
  stepNumber: number;
  observation?: Observation;
  isControl: boolean;
  formatPlaceholders: (text: string) => string;
}

function HttpExchange({ step, stepNumber, observation, isControl, formatPlaceholders }: HttpExchangeProps) {
  const requestLines = [
    `${step.method} ${step.url}`,
    ...step.headers.map(([name, value]) => `${name}: ${value}`),
    ...(step.body ? ['', step.body] : []),
    ...(step.encodedValues ?? [])
      .toReversed()
      .flatMap(({ name, codec, text }) => ['', `${formatPlaceholder(name)} is this text, encoded as ${codec}:`, text]),
  ];
  return (
    <Stack gap={6} miw={0}>
      <Group gap="xs">
        <Title order={3}>
          {stepNumber}. {formatLabel(step.name)}
        </Title>
        <Tag>{step.role === null ? 'Anonymous' : `As ${step.role}`}</Tag>
        {step.browser && <Tag>In a browser</Tag>}
        {step.token && <Tag>Token: {formatLabel(step.token).toLowerCase()}</Tag>}
        {isControl ? <Tag tone="green">Control</Tag> : observation?.mark && <Tag tone="red">Evidence</Tag>}
      </Group>
      <pre className="code">{formatPlaceholders(requestLines.join('\n'))}</pre>
      {observation && (
        <pre className="code">
          <b>HTTP {observation.status}</b>
          {'\n'}
          {observation.excerpt ? (
            <HighlightedText text={observation.excerpt} highlight={observation.mark} />
          ) : (
            <Text component="span" c="dimmed" size="xs" ff="text">
              {isControl
                ? 'The control does not show the vulnerability, so only its status was kept.'
                : 'Only the status was kept.'}
            </Text>
          )}
        </pre>
      )}
    </Stack>
  );
}

export const ProofPanel = ({ issue: { evidence, proof, observations, poc } }: { issue: IssueDetail }) => (
  <Panel
    title={proof ? 'Proof' : 'Evidence'}
    description={proof && 'The requests that were sent, and the relevant lines of each response.'}
  >
    {proof ? <Text className="prose">{evidence}</Text> : <pre className="code">{evidence}</pre>}
    {proof && (
      <SimpleGrid cols={{ base: 1, md: Math.min(2, proof.steps.length) }}>
        {proof.steps.map((step, index) => (
          <HttpExchange
            key={step.name}
            step={step}
            stepNumber={index + 1}
            formatPlaceholders={createPlaceholderFormatter(proof, observations)}
            isControl={proof.assertion.control === step.name}
            observation={observations.find((observation) => observation.step === step.name)}
          />
        ))}
      </SimpleGrid>
    )}
    {proof && <CopyableText label="Replay it in a shell" text={poc} />}
  </Panel>
);

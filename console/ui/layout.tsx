import { Box, Button, Group, Skeleton, Stack, Text, ThemeIcon, Title } from '@mantine/core';
import { useDocumentTitle } from '@mantine/hooks';
import type { UseQueryResult } from '@tanstack/react-query';
import { CloudAlert, type LucideIcon, SearchX } from 'lucide-react';
import type { ReactNode } from 'react';
import { getErrorStatus } from '../client/hooks.ts';
import logo from './logo.svg';
import { Notice, SecondaryText } from './text.tsx';

export const Logo = () => (
  <Group gap={9} wrap="nowrap">
    <img src={logo} alt="" width={28} height={28} />
    <Text fz={17} fw={650} lts="-0.02em">
      Assay
    </Text>
  </Group>
);

interface SectionProps {
  description?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export function PageLayout({
  title,
  breadcrumb,
  description,
  actions,
  children,
}: SectionProps & { title: string; breadcrumb?: ReactNode }) {
  useDocumentTitle(`${title} · Assay`);
  return (
    <Stack>
      <Group justify="space-between" align="flex-end" mb={4}>
        <Box flex="1 1 20rem" miw={0}>
          {breadcrumb && (
            <Text c="dimmed" mb={6}>
              {breadcrumb}
            </Text>
          )}
          <Title>{title}</Title>
          {description && (
            <Text component="div" c="dimmed" mt={6}>
              {description}
            </Text>
          )}
        </Box>
        {actions && <Group gap="xs">{actions}</Group>}
      </Group>
      {children}
    </Stack>
  );
}

/** A card. `flush` removes the padding, for a table that has its own. */
export const Panel = ({
  title,
  description,
  actions,
  flush,
  children,
}: SectionProps & { title?: string; flush?: boolean }) => (
  <section className="panel">
    {title && (
      <Group className="panel-head" justify="space-between" gap="xs">
        <Box flex={description ? '1 1 16rem' : 1} miw={0}>
          <Title order={2}>{title}</Title>
          {description && <SecondaryText>{description}</SecondaryText>}
        </Box>
        {actions && <Group gap="xs">{actions}</Group>}
      </Group>
    )}
    {flush ? children : <Stack p="md">{children}</Stack>}
  </section>
);

export const StatCard = ({ label, note, children }: { label: ReactNode; note?: ReactNode; children: ReactNode }) => (
  <Box className="panel" p="md" h="100%">
    <Text component="div" c="dimmed" fw={500}>
      {label}
    </Text>
    <div className="stat-value">{children}</div>
    {note && <SecondaryText>{note}</SecondaryText>}
  </Box>
);

export const EmptyState = ({
  icon: Icon,
  title,
  action,
  children,
}: {
  icon: LucideIcon;
  title: string;
  action?: ReactNode;
  children?: ReactNode;
}) => (
  <Stack align="center" ta="center" gap={6} px="md" py={44}>
    <ThemeIcon size={40} radius="xl" variant="light" color={Icon === CloudAlert ? 'red' : undefined} mb={4}>
      <Icon />
    </ThemeIcon>
    <Text fw={600} size="md">
      {title}
    </Text>
    {children && (
      <Text c="dimmed" maw={440}>
        {children}
      </Text>
    )}
    {action && <Box mt="xs">{action}</Box>}
  </Stack>
);

export const LoadingSkeleton = () => (
  <Stack p="md" gap="sm" role="status" aria-label="Loading">
    {['35%', '90%', '75%', '82%'].map((width) => (
      <Skeleton key={width} h={18} w={width} />
    ))}
  </Stack>
);

/** Renders `children` with the query's data, or else its loading or error state. */
export function QueryBoundary<Data>({
  query,
  children,
}: {
  query: UseQueryResult<Data>;
  children: (data: Data) => ReactNode;
}) {
  const { data, error, refetch, isFetching } = query;
  if ([400, 404].includes(getErrorStatus(error)))
    return (
      <EmptyState icon={SearchX} title="Not found">
        {error?.message}
      </EmptyState>
    );
  if (data !== undefined) {
    return (
      <>
        {error && (
          <Box p="xs">
            <Notice tone="yellow" title="This may be out of date">
              {error.message}
            </Notice>
          </Box>
        )}
        {children(data)}
      </>
    );
  }
  if (!error) return <LoadingSkeleton />;
  const retryButton = (
    <Button variant="default" loading={isFetching} onClick={() => refetch()}>
      Try again
    </Button>
  );
  return (
    <EmptyState icon={CloudAlert} title="This could not be loaded" action={retryButton}>
      {error.message}
    </EmptyState>
  );
}

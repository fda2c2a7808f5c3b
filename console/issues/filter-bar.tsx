import { Button, Chip, Divider, Group, NativeSelect } from '@mantine/core';
import { X } from 'lucide-react';
import type { Ref } from 'react';
import { SEVERITIES } from '../../contracts/common.ts';
import { IssueStatus } from '../../contracts/rest/issues.ts';
import { pentestRoutes } from '../../contracts/rest/pentests.ts';
import { useAppOptions } from '../client/app-queries.ts';
import { useApiQuery } from '../client/hooks.ts';
import { formatLabel, toSelectOptions } from '../ui/format.ts';
import { SearchBox } from '../ui/search-box.tsx';
import { useMemberOptions } from './assignee.tsx';
import type { IssueListFilters } from './filters.ts';

export type SetFilters = (change: Partial<Record<keyof IssueListFilters, unknown>>) => void;

export function FilterBar({
  filters,
  setFilters,
  searchRef,
}: {
  filters: IssueListFilters;
  setFilters: SetFilters;
  searchRef: Ref<HTMLInputElement>;
}) {
  const appOptions = useAppOptions('All apps');
  const memberOptions = useMemberOptions();
  const pentestQuery = useApiQuery(
    pentestRoutes.get,
    filters.scanId ? { params: { pentestId: filters.scanId } } : null,
  );
  const getSelectProps = (name: 'status' | 'applicationId' | 'assigneeId' | 'sort') => ({
    flex: { base: '1 1 8rem', md: '0 1 9rem' },
    value: filters[name] ?? '',
    onChange: ({ target }: { target: HTMLSelectElement }) => setFilters({ [name]: target.value }),
  });
  return (
    <Group className="panel-head" gap="xs">
      <SearchBox
        ref={searchRef}
        label="Search by name, path, CWE or label"
        value={filters.q ?? ''}
        onChange={(q) => setFilters({ q: q || undefined })}
      />
      <NativeSelect
        aria-label="Status"
        {...getSelectProps('status')}
        data={[
          { value: '', label: 'Unresolved' },
          ...toSelectOptions(IssueStatus.options),
          { value: 'all', label: 'Any status' },
        ]}
      />
      {(appOptions.length > 2 || filters.applicationId) && (
        <NativeSelect aria-label="App" {...getSelectProps('applicationId')} data={appOptions} />
      )}
      <NativeSelect
        aria-label="Assignee"
        {...getSelectProps('assigneeId')}
        data={[
          { value: '', label: 'Any assignee' },
          { value: 'me', label: 'Me' },
          { value: 'none', label: 'Unassigned' },
          ...memberOptions,
        ]}
      />
      <NativeSelect
        aria-label="Order"
        {...getSelectProps('sort')}
        value={filters.sort ?? (filters.overdue ? 'due' : 'severity')}
        data={[
          { value: 'severity', label: 'Most severe' },
          { value: 'newest', label: 'Newest' },
          { value: 'due', label: 'Due first' },
        ]}
      />
      <Group gap={6} w="100%" role="group" aria-label="Quick filters">
        <Chip
          size="xs"
          checked={filters.assigneeId === 'me'}
          onChange={(checked) => setFilters({ assigneeId: checked && 'me' })}
        >
          Mine
        </Chip>
        <Chip size="xs" checked={Boolean(filters.overdue)} onChange={(overdue) => setFilters({ overdue })}>
          Overdue
        </Chip>
        <Divider orientation="vertical" mx={4} />
        <Chip.Group multiple value={filters.severity ?? []} onChange={(severity) => setFilters({ severity })}>
          {SEVERITIES.map((severity) => (
            <Chip key={severity} value={severity} size="xs">
              {formatLabel(severity)}
            </Chip>
          ))}
        </Chip.Group>
        {filters.scanId && (
          <Button
            size="compact-xs"
            variant="default"
            radius="xl"
            rightSection={<X />}
            onClick={() => setFilters({ scanId: undefined })}
          >
            Seen in {pentestQuery.data?.label ?? 'one pentest'}
          </Button>
        )}
      </Group>
    </Group>
  );
}

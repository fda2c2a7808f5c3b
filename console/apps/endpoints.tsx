import { Checkbox, Group, List, Stack, Text, Textarea, TextInput } from '@mantine/core';
import { useForm } from '@mantine/form';
import { Info, Network, Pencil, Plus, SearchX, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { type EndpointView, endpointRoutes } from '../../contracts/rest/endpoints.ts';
import { pentestRoutes } from '../../contracts/rest/pentests.ts';
import { searchRoutes } from '../../contracts/rest/search.ts';
import { formatCount } from '../../lib/format-count.ts';
import { useApi, useApiQuery, usePermissionCheck } from '../client/hooks.ts';
import { LaunchButton } from '../pentests/launch.tsx';
import { ActionButton, ActionForm, DialogButton, RowActions } from '../ui/actions.tsx';
import { formatLabel } from '../ui/format.ts';
import { EmptyState, Panel, QueryBoundary } from '../ui/layout.tsx';
import { SearchBox } from '../ui/search-box.tsx';
import { DataTable, Pager } from '../ui/table.tsx';
import { DescriptionList, Mono, SecondaryText } from '../ui/text.tsx';

const formatEndpoint = ({ method, endpoint }: EndpointView) => `${method} ${endpoint}`;

function EndpointForm({ appId, endpoint }: { appId: string; endpoint?: EndpointView }) {
  const api = useApi();
  const form = useForm({
    initialValues: {
      path: endpoint ? formatEndpoint(endpoint) : '',
      description: endpoint?.description ?? '',
      authRequired: endpoint?.authRequired ?? false,
      excludedFromScan: endpoint?.excludedFromScan ?? false,
      exclusionReason: endpoint?.exclusionReason ?? '',
    },
  });
  async function handleSubmit() {
    const { path, description, exclusionReason, ...flags } = form.values;
    // With a method, the API accepts only a path, and not an identifier such as a bucket's name.
    const requestLine = /\s/.test(path.trim()) ? path : `${endpoint?.method ?? 'GET'} ${path}`;
    const body = {
      ...flags,
      endpoint: form.isDirty('path') ? requestLine : undefined,
      description: description || undefined,
      exclusionReason: (flags.excludedFromScan && exclusionReason) || null,
    };
    if (endpoint) await api(endpointRoutes.update, { params: { endpointId: endpoint.id }, body });
    else await api(endpointRoutes.create, { params: { appId }, body: { ...body, endpoint: requestLine, description } });
  }
  return (
    <ActionForm label={endpoint ? 'Save' : 'Add endpoint'} onSubmit={handleSubmit}>
      <TextInput
        label="Method and path"
        placeholder="GET /orders/{id}?expand=items"
        required
        data-autofocus
        {...form.getInputProps('path')}
      />
      <Textarea label="Description" required={!endpoint} {...form.getInputProps('description')} />
      <Checkbox label="Requires authentication" {...form.getInputProps('authRequired', { type: 'checkbox' })} />
      <Checkbox label="Exclude it from pentests" {...form.getInputProps('excludedFromScan', { type: 'checkbox' })} />
      {form.values.excludedFromScan && <TextInput label="Reason" {...form.getInputProps('exclusionReason')} />}
    </ActionForm>
  );
}

const EndpointDetails = ({ endpoint }: { endpoint: EndpointView }) => (
  <Stack>
    <DescriptionList
      items={{
        Description: endpoint.description,
        Type: formatLabel(endpoint.type),
        Effect: `${formatLabel(endpoint.effect)}: ${endpoint.effectEvidence}`,
        Origin: endpoint.origin,
        Risk: `${endpoint.riskScore} of 10`,
        Parameters: endpoint.inputs.map(({ name, position }) => `${name} (${position})`).join(', '),
        Code: endpoint.location && (
          <Mono>{[endpoint.location, endpoint.startLineNumber].filter(Boolean).join(':')}</Mono>
        ),
        Excluded: endpoint.excludedFromScan && (endpoint.exclusionReason ?? 'Yes'),
      }}
    />
    {endpoint.objectives.length > 0 && (
      <div>
        <Text fw={600} mb={4}>
          Objectives
        </Text>
        <List size="sm">
          {endpoint.objectives.map((text) => (
            <List.Item key={text}>{text}</List.Item>
          ))}
        </List>
      </div>
    )}
  </Stack>
);

export function EndpointsPanel({ appId }: { appId: string }) {
  const [{ q, offset }, setSearchState] = useState({ q: '', offset: 0 });
  const [selectedIds, setSelectedIds] = useState<string[]>([]);
  const canLaunch = usePermissionCheck()(pentestRoutes.launch);
  const listQuery = useApiQuery(endpointRoutes.list, q ? null : { params: { appId }, query: { limit: 50, offset } }, {
    keepPrevious: true,
  });
  const searchQuery = useApiQuery(
    searchRoutes.endpoints,
    q ? { query: { q, applicationId: appId, limit: 50, offset } } : null,
    {
      keepPrevious: true,
    },
  );
  const emptyState = q ? (
    <EmptyState icon={SearchX} title="No endpoint matches" />
  ) : (
    <EmptyState icon={Network} title="No endpoints yet">
      Discover them, or import a schema.
    </EmptyState>
  );
  const pageQuery = (q ? searchQuery : listQuery) as typeof listQuery;
  const excludedIds = pageQuery.data?.endpoints.filter(({ excludedFromScan }) => excludedFromScan).map(({ id }) => id);
  if (selectedIds.some((id) => excludedIds?.includes(id)))
    setSelectedIds(selectedIds.filter((id) => !excludedIds?.includes(id)));
  const toggleSelection = (id: string) =>
    setSelectedIds(
      selectedIds.includes(id) ? selectedIds.filter((selectedId) => selectedId !== id) : [...selectedIds, id],
    );
  return (
    <Panel flush>
      <Group className="panel-head" gap="xs">
        <SearchBox label="Search endpoints" value={q} onChange={(text) => setSearchState({ q: text, offset: 0 })} />
        {selectedIds.length > 0 && (
          <LaunchButton label={`Test ${formatCount(selectedIds.length, 'endpoint')}`} endpointIds={selectedIds} />
        )}
        <DialogButton icon={Plus} label="Add endpoint" route={endpointRoutes.create}>
          <EndpointForm appId={appId} />
        </DialogButton>
      </Group>
      <QueryBoundary query={pageQuery}>
        {(page) => (
          <>
            <DataTable
              rows={page.endpoints}
              empty={emptyState}
              columns={[
                canLaunch && {
                  title: 'Test',
                  fitContent: true,
                  cell: (endpoint) => (
                    <Checkbox
                      size="xs"
                      aria-label={`Select ${formatEndpoint(endpoint)}`}
                      disabled={endpoint.excludedFromScan}
                      checked={selectedIds.includes(endpoint.id)}
                      onChange={() => toggleSelection(endpoint.id)}
                    />
                  ),
                },
                {
                  title: 'Endpoint',
                  cell: (endpoint) => (
                    <>
                      <Mono>
                        <b>{endpoint.method}</b> {endpoint.endpoint}
                      </Mono>
                      <SecondaryText>
                        {[
                          endpoint.excludedFromScan && 'Excluded',
                          endpoint.authRequired && 'Requires authentication',
                          formatCount(endpoint.inputs.length, 'parameter'),
                          endpoint.objectivesCount && formatCount(endpoint.objectivesCount, 'objective'),
                        ]
                          .filter(Boolean)
                          .join(' · ')}
                      </SecondaryText>
                    </>
                  ),
                },
                {
                  title: 'Risk',
                  fitContent: true,
                  desktopOnly: true,
                  cell: ({ riskScore }) => (riskScore ? riskScore.toFixed(1) : '–'),
                },
                {
                  cell: (endpoint) => (
                    <RowActions>
                      <DialogButton compact icon={Info} label="Details" title={formatEndpoint(endpoint)}>
                        <EndpointDetails endpoint={endpoint} />
                      </DialogButton>
                      <DialogButton
                        compact
                        icon={Pencil}
                        label="Edit endpoint"
                        title={formatEndpoint(endpoint)}
                        route={endpointRoutes.update}
                      >
                        <EndpointForm appId={appId} endpoint={endpoint} />
                      </DialogButton>
                      <ActionButton
                        compact
                        icon={Trash2}
                        label="Delete endpoint"
                        route={endpointRoutes.remove}
                        input={{ params: { endpointId: endpoint.id } }}
                        onDone={() => setSelectedIds([])}
                        confirmMessage={`${formatEndpoint(endpoint)} is removed from the list. A discovery can find it again: to keep it from being tested, exclude it instead.`}
                      />
                    </RowActions>
                  ),
                },
              ]}
            />
            <Pager {...page} onChange={(newOffset) => setSearchState({ q, offset: newOffset })} />
          </>
        )}
      </QueryBoundary>
    </Panel>
  );
}

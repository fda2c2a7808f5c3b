import { Checkbox, NativeSelect, Stack } from '@mantine/core';
import { ShieldCheck } from 'lucide-react';
import { useState } from 'react';
import { EFFECTS, type Effect } from '../../contracts/effect.ts';
import { endpointRoutes, type WritePlan } from '../../contracts/rest/endpoints.ts';
import { DECISION_LABELS, isPlainRead } from '../../policy/describe-writes.ts';
import { showErrorNotification, useApi, useApiMutation, useApiQuery, usePermissionCheck } from '../client/hooks.ts';
import { formatLabel, toSelectOptions } from '../ui/format.ts';
import { EmptyState, Panel, QueryBoundary } from '../ui/layout.tsx';
import { DataTable } from '../ui/table.tsx';
import { Mono, SecondaryText, Tag } from '../ui/text.tsx';

type PlannedEndpoint = WritePlan['endpoints'][number];

function EffectSelect({ endpoint: { id, method, endpoint, effect, effectSetByOwner } }: { endpoint: PlannedEndpoint }) {
  const api = useApi();
  const { mutate } = useApiMutation(
    (ownerEffect: Effect | null) =>
      api(endpointRoutes.update, { params: { endpointId: id }, body: { effect: ownerEffect } }),
    showErrorNotification,
  );
  if (!usePermissionCheck()(endpointRoutes.update)) return formatLabel(effect);
  return (
    <NativeSelect
      size="xs"
      w={132}
      aria-label={`Effect of ${method} ${endpoint}`}
      value={effectSetByOwner ? effect : ''}
      data={[{ value: '', label: effectSetByOwner ? 'Auto' : `Auto: ${effect}` }, ...toSelectOptions(EFFECTS)]}
      onChange={({ currentTarget }) => mutate((currentTarget.value || null) as Effect | null)}
    />
  );
}

export function WritePlanPanel({ appId }: { appId: string }) {
  const [showsReads, setShowsReads] = useState(false);
  const query = useApiQuery(endpointRoutes.writePlan, { params: { appId } });
  return (
    <Panel
      flush
      title="Write plan"
      description="What a pentest would send with the current settings. Set an effect where Assay's is wrong."
      actions={
        <Checkbox size="xs" label="Show reads" checked={showsReads} onChange={() => setShowsReads(!showsReads)} />
      }
    >
      <QueryBoundary query={query}>
        {({ endpoints }) => (
          <DataTable
            rows={endpoints.filter((endpoint) => showsReads || !isPlainRead(endpoint))}
            empty={<EmptyState icon={ShieldCheck} title="No known endpoint writes" />}
            columns={[
              {
                title: 'Endpoint and decision',
                cell: ({ method, origin, endpoint, decision, reason }) => (
                  <Stack gap={4} align="flex-start">
                    <Mono>
                      <b>{method}</b> {origin}
                      {endpoint}
                    </Mono>
                    <Tag>{DECISION_LABELS[decision]}</Tag>
                    <SecondaryText>{reason}</SecondaryText>
                  </Stack>
                ),
              },
              { title: 'Effect', fitContent: true, cell: (endpoint) => <EffectSelect endpoint={endpoint} /> },
            ]}
          />
        )}
      </QueryBoundary>
    </Panel>
  );
}

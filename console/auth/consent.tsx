import { Button, List, NativeSelect, Text } from '@mantine/core';
import { useState } from 'react';
import { type Account, accountRoutes } from '../../contracts/rest/account.ts';
import { callApi } from '../client/api-client.ts';
import { showErrorNotification, useApiMutation, useApiQuery } from '../client/hooks.ts';
import { ActionForm } from '../ui/actions.tsx';
import { QueryBoundary } from '../ui/layout.tsx';
import { Mono, Notice } from '../ui/text.tsx';
import { EntryCard } from './card.tsx';

export function ConsentPage({ account: { user, workspaces } }: { account: Account }) {
  const request = location.search.slice(1);
  const preview = useApiQuery(accountRoutes.previewConsent, { body: { request } });
  const [workspaceId, setWorkspaceId] = useState(workspaces[0]?.id);
  const isViewer = workspaces.find(({ id }) => id === workspaceId)?.role === 'viewer';
  const submitConsent = async (accept: boolean) =>
    location.assign((await callApi(accountRoutes.consent, { body: { request, accept, workspaceId } })).url);
  const denyMutation = useApiMutation(() => submitConsent(false), showErrorNotification);
  return (
    <EntryCard title="Connect an assistant" description={`You are signed in as ${user?.email}.`}>
      <QueryBoundary query={preview}>
        {({ clientName, redirectHost, canWrite }) => (
          <>
            <ActionForm label="Allow" onSubmit={() => submitConsent(true)}>
              <Text>
                <b>
                  <bdi>{clientName}</bdi>
                </b>{' '}
                requests access on your behalf. It will be able to:
              </Text>
              <List size="sm" spacing={4}>
                <List.Item>read pentests, issues and fixes</List.Item>
                {canWrite && !isViewer && <List.Item>launch pentests, and change and retest issues</List.Item>}
              </List>
              <NativeSelect
                label="In this workspace only"
                data={workspaces.map(({ id, name }) => ({ value: id, label: name }))}
                value={workspaceId}
                onChange={({ target }) => setWorkspaceId(target.value)}
              />
              <Notice tone="yellow">
                Access is granted to{' '}
                <b>
                  <Mono>{redirectHost}</Mono>
                </b>
                . The assistant chose its own name, so allow it only if you started this yourself.
              </Notice>
            </ActionForm>
            <Button variant="default" loading={denyMutation.isPending} onClick={() => denyMutation.mutate()}>
              Deny
            </Button>
          </>
        )}
      </QueryBoundary>
    </EntryCard>
  );
}

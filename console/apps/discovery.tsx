import { Button, FileInput, Stack } from '@mantine/core';
import { Radar, Upload } from 'lucide-react';
import { useState } from 'react';
import { createGap } from '../../contracts/gap-codes.ts';
import { type DiscoveryView, discoveryRoutes } from '../../contracts/rest/discoveries.ts';
import { endpointRoutes } from '../../contracts/rest/endpoints.ts';
import { formatCount } from '../../lib/format-count.ts';
import { useApi, useApiQuery } from '../client/hooks.ts';
import { isRunActive } from '../pentests/launch.tsx';
import { CoverageGapTable } from '../pentests/tabs.tsx';
import { ActionButton, ActionForm, DialogButton, DoneButton } from '../ui/actions.tsx';
import { getElapsedSeconds } from '../ui/format.ts';
import { Notice, RelativeTime, SecondaryText } from '../ui/text.tsx';

const SUCCESS_NOTICE_SECONDS = 86_400;

/** A failure is shown until the next discovery, and a success for `SUCCESS_NOTICE_SECONDS`. */
function DiscoveryNotice({ discovery, subjectName }: { discovery: DiscoveryView; subjectName?: string }) {
  const { status, endpointsFound, errorMessage, notTested, completedAt } = discovery;
  const prefix = subjectName ? `${subjectName}: ` : '';
  if (isRunActive(discovery))
    return (
      <Notice tone="blue" title={`${prefix}Discovering endpoints`}>
        You can leave this page: the discovery continues.
      </Notice>
    );
  const isCompleted = status === 'completed';
  if (isCompleted && completedAt && getElapsedSeconds(completedAt, null) > SUCCESS_NOTICE_SECONDS) return null;
  const title = isCompleted ? `Discovery found ${formatCount(endpointsFound, 'endpoint')}` : 'Discovery did not finish';
  return (
    <Notice tone={isCompleted ? 'green' : 'red'} title={prefix + title}>
      {errorMessage}
      <SecondaryText>
        Ended <RelativeTime time={completedAt} />
      </SecondaryText>
      {notTested.length > 0 && (
        <details>
          <summary>{formatCount(notTested.length, 'item')} not explored</summary>
          <CoverageGapTable gaps={notTested} />
        </details>
      )}
    </Notice>
  );
}

/** Follows the latest discovery of an app or repository. `statusNotice` renders its status. */
export function useDiscovery(
  subject: { applicationId: string } | { repositoryId: string } | null,
  subjectName?: string,
) {
  const latest = useApiQuery(discoveryRoutes.list, subject && { query: { ...subject, limit: 1 } }, {
    pollWhile: ({ discoveries }) => discoveries.some(isRunActive),
  }).data?.discoveries[0];
  return {
    isRunning: Boolean(latest && isRunActive(latest)),
    statusNotice: latest && <DiscoveryNotice discovery={latest} subjectName={subjectName} />,
  };
}

export const DiscoverButton = ({ appId, discovery }: { appId: string; discovery: ReturnType<typeof useDiscovery> }) =>
  discovery.isRunning ? (
    <Button disabled>Discovering…</Button>
  ) : (
    <ActionButton
      icon={Radar}
      label="Discover endpoints"
      route={discoveryRoutes.launch}
      input={{ params: { appId } }}
    />
  );

function ImportSchemaForm({ appId }: { appId: string }) {
  const api = useApi();
  const [file, setFile] = useState<File | null>(null);
  async function handleSubmit() {
    if (!file) throw new Error('Choose a file first');
    const { imported, skipped } = await api(endpointRoutes.importSchema, { params: { appId }, body: file });
    const content = (
      <Stack>
        <CoverageGapTable
          gaps={skipped.map(({ item, reason }) => createGap(item, 'schema-operation-skipped', reason))}
        />
        <DoneButton />
      </Stack>
    );
    return { title: `Imported ${formatCount(imported, 'endpoint')}`, content };
  }
  return (
    <ActionForm label="Import" onSubmit={handleSubmit}>
      <FileInput
        label="Schema file"
        placeholder="Choose a file"
        description="OpenAPI, a Postman collection, a HAR recording, GraphQL SDL, WSDL or a sitemap"
        leftSection={<Upload />}
        value={file}
        onChange={setFile}
      />
    </ActionForm>
  );
}

export const ImportSchemaButton = ({ appId }: { appId: string }) => (
  <DialogButton icon={Upload} label="Import schema" route={endpointRoutes.importSchema}>
    <ImportSchemaForm appId={appId} />
  </DialogButton>
);

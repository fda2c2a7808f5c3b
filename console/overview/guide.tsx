import { Group, NativeSelect, Stack, Text, ThemeIcon, Title, VisuallyHidden } from '@mantine/core';
import { Check, Hourglass } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { appRoutes } from '../../contracts/rest/apps.ts';
import { type DomainView, domainRoutes } from '../../contracts/rest/domains.ts';
import { endpointRoutes } from '../../contracts/rest/endpoints.ts';
import { DiscoverButton, ImportSchemaButton, useDiscovery } from '../apps/discovery.tsx';
import { useApps } from '../client/app-queries.ts';
import { useApiQuery, usePermissionCheck } from '../client/hooks.ts';
import { buildDefaultAppInput, NewDomainForm } from '../domains/forms.tsx';
import { DomainLogins } from '../domains/logins.tsx';
import { DomainLink } from '../domains/pages.tsx';
import { DomainVerification } from '../domains/verification.tsx';
import { LaunchButton } from '../pentests/launch.tsx';
import { ActionButton } from '../ui/actions.tsx';
import { EmptyState, PageLayout, Panel, QueryBoundary } from '../ui/layout.tsx';

/** A step without `children` is not available yet, and is dimmed. */
const GuideStep = ({
  number,
  title,
  isDone,
  children,
}: {
  number: number;
  title: string;
  isDone?: boolean;
  children: ReactNode;
}) => (
  <Group component="section" className="panel" p="md" align="flex-start" wrap="nowrap">
    <ThemeIcon radius="xl" size={26} variant={isDone ? 'filled' : 'default'} fz="xs" fw={600}>
      {isDone ? (
        <>
          <Check />
          <VisuallyHidden>Done</VisuallyHidden>
        </>
      ) : (
        number
      )}
    </ThemeIcon>
    <Stack flex={1} miw={0} gap="sm">
      <Title order={2} lh="26px" c={children ? undefined : 'dimmed'}>
        {title}
      </Title>
      {children}
    </Stack>
  </Group>
);

function GuideSteps({ domain, domainPicker }: { domain?: DomainView; domainPicker: ReactNode }) {
  const apps = useApps().data;
  const appId = domain?.verified ? apps?.find(({ domainId }) => domainId === domain.id)?.id : undefined;
  const discovery = useDiscovery(appId ? { applicationId: appId } : null);
  const endpointCount = useApiQuery(endpointRoutes.list, appId ? { params: { appId }, query: { limit: 1 } } : null).data
    ?.endpoints.length;
  return (
    <Stack maw={820} gap="sm">
      <GuideStep number={1} title="Add a domain" isDone={Boolean(domain)}>
        {domainPicker}
      </GuideStep>
      <GuideStep number={2} title="Verify ownership" isDone={domain?.verified}>
        {domain &&
          (domain.verified ? (
            <Text c="dimmed">
              <DomainLink domain={domain} /> is verified. Keep its TXT record in place.
            </Text>
          ) : (
            <DomainVerification domain={domain} />
          ))}
      </GuideStep>
      <GuideStep number={3} title="Add logins, if it has any" isDone={Boolean(domain?.roles.length)}>
        {domain?.verified && <DomainLogins domain={domain} appId={appId} />}
      </GuideStep>
      <GuideStep number={4} title="Discover its endpoints" isDone={Boolean(endpointCount)}>
        {appId ? (
          <>
            <Text c="dimmed">
              Assay crawls the application as each role. For an API with no pages, import its schema.
            </Text>
            {discovery.statusNotice}
            <Group gap="xs">
              <DiscoverButton appId={appId} discovery={discovery} />
              <ImportSchemaButton appId={appId} />
            </Group>
          </>
        ) : (
          domain?.verified &&
          apps && (
            <Group>
              <ActionButton
                label="Add an app for this domain"
                route={appRoutes.create}
                input={buildDefaultAppInput(domain)}
              />
            </Group>
          )
        )}
      </GuideStep>
      <GuideStep number={5} title="Launch a pentest">
        {appId && endpointCount ? (
          <>
            <Text c="dimmed">Findings appear as they are proven, and a report follows at the end.</Text>
            <Group>
              <LaunchButton appId={appId} />
            </Group>
          </>
        ) : null}
      </GuideStep>
    </Stack>
  );
}

/**
 * The guide's progress is derived from the workspace's data, so it persists while the user waits for DNS propagation.
 */
export function GuidePage() {
  const query = useApiQuery(domainRoutes.list, {});
  const [selectedDomainId, selectDomain] = useState<string>();
  const canAdd = usePermissionCheck()(domainRoutes.create);
  return (
    <PageLayout title="Run your first pentest" description="Five steps, from a URL to proven findings.">
      {!canAdd ? (
        <Panel flush>
          <EmptyState icon={Hourglass} title="Nothing has been tested yet">
            A member or an owner of the workspace can add a domain and launch a pentest.
          </EmptyState>
        </Panel>
      ) : (
        <QueryBoundary query={query}>
          {({ domains }) => {
            const domain =
              selectedDomainId === undefined ? domains[0] : domains.find(({ id }) => id === selectedDomainId);
            const domainOptions = [
              ...domains.map(({ id, url }) => ({ value: id, label: url })),
              { value: '', label: 'Another domain…' },
            ];
            const domainPicker = (
              <>
                {domains.length > 0 && (
                  <NativeSelect
                    aria-label="Domain"
                    maw={420}
                    data={domainOptions}
                    value={domain?.id ?? ''}
                    onChange={({ target }) => selectDomain(target.value)}
                  />
                )}
                {!domain && <NewDomainForm onDone={({ id }) => selectDomain(id)} />}
              </>
            );
            return <GuideSteps key={domain?.id} domain={domain} domainPicker={domainPicker} />;
          }}
        </QueryBoundary>
      )}
    </PageLayout>
  );
}

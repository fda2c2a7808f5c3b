import { Stack, Text } from '@mantine/core';
import { Link, useNavigate, useParams } from '@tanstack/react-router';
import { Network, Pencil, Plus, Trash2 } from 'lucide-react';
import { type AppView, appRoutes } from '../../contracts/rest/apps.ts';
import { domainRoutes } from '../../contracts/rest/domains.ts';
import { overviewRoutes } from '../../contracts/rest/overview.ts';
import { repositoryRoutes } from '../../contracts/rest/repositories.ts';
import { scheduleRoutes } from '../../contracts/rest/schedules.ts';
import { useApps } from '../client/app-queries.ts';
import { useApiQuery } from '../client/hooks.ts';
import { DomainLink, DomainStatus } from '../domains/pages.tsx';
import { LaunchButton } from '../pentests/launch.tsx';
import { ActionButton, DialogButton } from '../ui/actions.tsx';
import { formatLabel } from '../ui/format.ts';
import { EmptyState, PageLayout, Panel, QueryBoundary } from '../ui/layout.tsx';
import { DataTable } from '../ui/table.tsx';
import { DescriptionList, Mono, Notice, SecondaryText } from '../ui/text.tsx';
import { AppForm } from './app-form.tsx';
import { DiscoverButton, ImportSchemaButton, useDiscovery } from './discovery.tsx';
import { EndpointsPanel } from './endpoints.tsx';
import { RetestAppButton } from './retest-button.tsx';
import { WritePlanPanel } from './write-plan.tsx';

export function AppsPage() {
  const domains = useApiQuery(domainRoutes.list, {}).data?.domains;
  const coverage = useApiQuery(overviewRoutes.get, { query: {} }).data?.coverage;
  const findAppCoverage = ({ id }: AppView) => coverage?.find(({ applicationId }) => applicationId === id);
  return (
    <PageLayout
      title="Attack surface"
      description="Your applications, and the endpoints that each one exposes."
      actions={
        <DialogButton variant="filled" icon={Plus} label="Add app" route={appRoutes.create}>
          <AppForm />
        </DialogButton>
      }
    >
      <Panel flush>
        <QueryBoundary query={useApps()}>
          {(apps) => (
            <DataTable
              rows={apps}
              empty={
                <EmptyState icon={Network} title="No apps yet">
                  The{' '}
                  <Link className="link" to="/start">
                    guide
                  </Link>{' '}
                  adds your first one, with its domain.
                </EmptyState>
              }
              columns={[
                {
                  title: 'App',
                  cell: ({ id, name, domainId }) => (
                    <>
                      <Link className="row-link" to="/apps/$appId" params={{ appId: id }}>
                        {name}
                      </Link>
                      <SecondaryText>
                        {domainId ? domains?.find((domain) => domain.id === domainId)?.url : 'No domain'}
                      </SecondaryText>
                    </>
                  ),
                },
                { title: 'Type', desktopOnly: true, cell: ({ type }) => formatLabel(type) },
                {
                  title: 'Endpoints',
                  fitContent: true,
                  desktopOnly: true,
                  cell: (app) => findAppCoverage(app)?.endpoints,
                },
                { title: 'Unresolved', fitContent: true, cell: (app) => findAppCoverage(app)?.openIssues },
              ]}
            />
          )}
        </QueryBoundary>
      </Panel>
    </PageLayout>
  );
}

const renderList = (items: string[]) =>
  items.length > 0 &&
  items.map((item) => (
    <div key={item}>
      <Mono>{item}</Mono>
    </div>
  ));

function AppDetails({ app }: { app: AppView }) {
  const { id: appId, domainId, repositoryId } = app;
  const navigate = useNavigate();
  const discovery = useDiscovery({ applicationId: appId });
  const domain = useApiQuery(domainRoutes.get, domainId ? { params: { domainId } } : null).data;
  const repository = useApiQuery(repositoryRoutes.get, repositoryId ? { params: { repositoryId } } : null).data;
  const scheduleWarnings = (useApiQuery(scheduleRoutes.list, {}).data?.schedules ?? [])
    .filter(({ applicationId }) => applicationId === appId)
    .map(({ name }) => `\nIts schedule “${name}” is deleted too.`);
  const manageButtons = (
    <>
      <DialogButton size="xs" icon={Pencil} label="Edit" title={`Edit ${app.name}`} route={appRoutes.update}>
        <AppForm app={app} />
      </DialogButton>
      <ActionButton
        compact
        icon={Trash2}
        label="Delete app"
        route={appRoutes.remove}
        input={{ params: { appId } }}
        onDone={() => navigate({ to: '/apps' })}
        confirmMessage={`${app.name} and its endpoints are deleted. Its issues are kept.${scheduleWarnings.join('')}`}
      />
    </>
  );
  return (
    <PageLayout
      title={app.name}
      breadcrumb={
        <Link className="link" to="/apps">
          Attack surface
        </Link>
      }
      description={app.description}
      actions={
        <>
          <ImportSchemaButton appId={appId} />
          <DiscoverButton appId={appId} discovery={discovery} />
          <RetestAppButton appId={appId} />
          <LaunchButton appId={appId} />
        </>
      }
    >
      {discovery.statusNotice}
      {app.readOnly && (
        <Notice tone="yellow" title="This app is read-only">
          This sentence could not be turned into a rule: “{app.readOnlyBecause}”
        </Notice>
      )}
      <div className="columns">
        <Stack>
          <EndpointsPanel appId={appId} />
          <WritePlanPanel appId={appId} />
        </Stack>
        <Stack>
          <Panel title="Scope" actions={manageButtons}>
            <DescriptionList
              items={{
                Domain: domain ? (
                  <>
                    <DomainLink domain={domain} />
                    <SecondaryText>
                      <DomainStatus domain={domain} />
                    </SecondaryText>
                  </>
                ) : (
                  !domainId && 'None'
                ),
                Repository: repository && (
                  <Link className="link" to="/repositories">
                    {repository.name}
                  </Link>
                ),
                Type: formatLabel(app.type),
                Framework: app.framework,
                Schemas: renderList(app.schemaUrls),
                'Start paths': renderList(app.startPaths),
                'Support origins': renderList(app.supportOrigins),
                'Allowed actions': renderList(app.allowedActions),
                'Disabled checks': renderList(app.disabledChecks),
                'Version URL': app.versionUrl,
                'Run timeout': app.maxDurationSeconds && `${app.maxDurationSeconds} s`,
                Issues: (
                  <Link className="link" to="/issues" search={{ applicationId: appId }}>
                    Show unresolved
                  </Link>
                ),
              }}
            />
          </Panel>
          {app.enforcedRules.length > 0 && (
            <Panel title="Blocked requests">
              {app.enforcedRules.map(({ methods, path, source }) => (
                <div key={`${methods} ${path} ${source}`}>
                  <Text>
                    <Mono>
                      {methods?.join(', ') ?? 'Any method'} {path ?? 'anywhere'}
                    </Mono>
                  </Text>
                  <SecondaryText>“{source}”</SecondaryText>
                </div>
              ))}
            </Panel>
          )}
        </Stack>
      </div>
    </PageLayout>
  );
}

export function AppPage() {
  const params = useParams({ from: '/apps/$appId' });
  return (
    <QueryBoundary query={useApiQuery(appRoutes.get, { params })}>
      {(app) => <AppDetails key={app.id} app={app} />}
    </QueryBoundary>
  );
}

import { Button } from '@mantine/core';
import {
  createRootRoute,
  createRoute,
  createRouter,
  Link,
  type RouteComponent,
  redirect,
} from '@tanstack/react-router';
import { CloudAlert, SearchX } from 'lucide-react';
import { AppPage, AppsPage } from '../apps/pages.tsx';
import { buildQueryString } from '../client/api-client.ts';
import { DomainPage, DomainsPage } from '../domains/pages.tsx';
import { IssuePage } from '../issues/detail.tsx';
import { parseIssueFilters } from '../issues/filters.ts';
import { IssuesPage } from '../issues/list.tsx';
import { KnowledgePage } from '../knowledge/page.tsx';
import { GuidePage } from '../overview/guide.tsx';
import { OverviewPage } from '../overview/overview.tsx';
import { PentestPage } from '../pentests/detail.tsx';
import { PentestsPage } from '../pentests/list.tsx';
import { ReportsPage } from '../reports/page.tsx';
import { RepositoriesPage } from '../repositories/page.tsx';
import { SchedulesPage } from '../schedules/page.tsx';
import { AccountSettings } from '../settings/account.tsx';
import { MemberSettings } from '../settings/members.tsx';
import { IntegrationSettings, SettingsPage } from '../settings/page.tsx';
import { AuditLogPanel, CreditsPanel, NotificationsPanel } from '../settings/panels.tsx';
import { RemediationPolicyPanel } from '../settings/remediation-policy.tsx';
import { WebhookPage } from '../settings/webhook.tsx';
import { EmptyState } from '../ui/layout.tsx';
import { ConsoleShell } from './shell.tsx';

const rootRoute = createRootRoute({ component: ConsoleShell });
const createPageRoute = <const Path extends string>(path: Path, component: RouteComponent) =>
  createRoute({ getParentRoute: () => rootRoute, path, component });

const settingsRoute = createPageRoute('/settings', SettingsPage);
const createSettingsRoute = <const Path extends string>(path: Path, component: RouteComponent) =>
  createRoute({ getParentRoute: () => settingsRoute, path, component });

const routeTree = rootRoute.addChildren([
  createPageRoute('/', OverviewPage),
  createPageRoute('/start', GuidePage),
  createRoute({
    getParentRoute: () => rootRoute,
    path: '/issues',
    component: IssuesPage,
    validateSearch: parseIssueFilters,
  }),
  createPageRoute('/issues/$issueId', IssuePage),
  createPageRoute('/pentests', PentestsPage),
  createPageRoute('/pentests/$pentestId', PentestPage),
  createPageRoute('/reports', ReportsPage),
  createPageRoute('/apps', AppsPage),
  createPageRoute('/apps/$appId', AppPage),
  createPageRoute('/domains', DomainsPage),
  createPageRoute('/domains/$domainId', DomainPage),
  createPageRoute('/repositories', RepositoriesPage),
  createPageRoute('/schedules', SchedulesPage),
  createPageRoute('/knowledge', KnowledgePage),
  createPageRoute('/webhooks/$endpointId', WebhookPage),
  settingsRoute.addChildren([
    createRoute({
      getParentRoute: () => settingsRoute,
      path: '/',
      beforeLoad: (): void => {
        throw redirect({ to: '/settings/integrations', replace: true });
      },
    }),
    createSettingsRoute('/integrations', IntegrationSettings),
    createSettingsRoute('/members', MemberSettings),
    createSettingsRoute('/remediation-policy', RemediationPolicyPanel),
    createSettingsRoute('/credits', CreditsPanel),
    createSettingsRoute('/notifications', NotificationsPanel),
    createSettingsRoute('/audit-log', AuditLogPanel),
    createSettingsRoute('/account', AccountSettings),
  ]),
]);

const NotFoundPage = () => (
  <EmptyState
    icon={SearchX}
    title="There is no such page"
    action={
      <Button component={Link} to="/" variant="default">
        Go to the overview
      </Button>
    }
  />
);

const ErrorPage = () => (
  <EmptyState
    icon={CloudAlert}
    title="This page could not be shown"
    action={
      <Button variant="default" onClick={() => location.reload()}>
        Reload
      </Button>
    }
  >
    Assay may have been updated since you opened it.
  </EmptyState>
);

export const createConsoleRouter = (slug: string) =>
  createRouter({
    routeTree,
    basepath: `/w/${slug}`,
    // Plain query strings, as in the API; the router's default serializer writes JSON.
    parseSearch: (text) => Object.fromEntries(new URLSearchParams(text)),
    stringifySearch: buildQueryString,
    search: { strict: true },
    defaultNotFoundComponent: NotFoundPage,
    defaultErrorComponent: ErrorPage,
  });

declare module '@tanstack/react-router' {
  interface Register {
    router: ReturnType<typeof createConsoleRouter>;
  }
}

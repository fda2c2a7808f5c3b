import { Group } from '@mantine/core';
import { Link, Outlet } from '@tanstack/react-router';
import { useSession } from '../client/hooks.ts';
import { PageLayout } from '../ui/layout.tsx';
import { ApiKeysPanel } from './api-keys.tsx';
import { NotificationChannelsPanel } from './notification-channels.tsx';
import { TrackersPanel } from './trackers.tsx';
import { WebhooksPanel } from './webhooks.tsx';

const SECTIONS = [
  ['/settings/integrations', 'Integrations'],
  ['/settings/members', 'Members'],
  ['/settings/remediation-policy', 'Remediation policy'],
  ['/settings/credits', 'Credits'],
  ['/settings/notifications', 'Notifications'],
  ['/settings/audit-log', 'Audit log'],
  ['/settings/account', 'Your account'],
] as const;

export const SettingsPage = () => (
  <PageLayout title="Settings" description={useSession().workspace.name}>
    <Group component="nav" aria-label="Settings" gap={4}>
      {SECTIONS.map(([to, name]) => (
        <Link key={to} to={to} className="nav-link">
          {name}
        </Link>
      ))}
    </Group>
    <Outlet />
  </PageLayout>
);

export const IntegrationSettings = () => (
  <>
    <ApiKeysPanel />
    <NotificationChannelsPanel />
    <WebhooksPanel />
    <TrackersPanel />
  </>
);

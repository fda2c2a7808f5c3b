import { Stack } from '@mantine/core';
import { Link, useNavigate, useParams } from '@tanstack/react-router';
import { Globe, Pencil, Plus, Trash2 } from 'lucide-react';
import { type DomainView, domainRoutes } from '../../contracts/rest/domains.ts';
import { useApps } from '../client/app-queries.ts';
import { useApiQuery } from '../client/hooks.ts';
import { ActionButton, DialogButton } from '../ui/actions.tsx';
import { formatDate, formatLabel } from '../ui/format.ts';
import { EmptyState, PageLayout, Panel, QueryBoundary } from '../ui/layout.tsx';
import { DataTable } from '../ui/table.tsx';
import { DescriptionList, RelativeTime, StatusBadge } from '../ui/text.tsx';
import { DomainSettingsForm, NewDomainForm } from './forms.tsx';
import { DomainLogins } from './logins.tsx';
import { DomainVerification } from './verification.tsx';

export const DomainStatus = ({ domain }: { domain: DomainView }) => (
  <StatusBadge status={domain.verified ? 'verified' : 'unverified'} />
);

export const DomainLink = ({ domain, className = 'link' }: { domain: DomainView; className?: string }) => (
  <Link className={className} to="/domains/$domainId" params={{ domainId: domain.id }}>
    {domain.url}
  </Link>
);

const formatEnvironment = ({ environment, environmentChosen }: DomainView) =>
  environmentChosen ? formatLabel(environment) : 'Not chosen, so read-only';

export function DomainsPage() {
  const navigate = useNavigate();
  const addButton = (
    <DialogButton variant="filled" icon={Plus} label="Add domain" route={domainRoutes.create}>
      <NewDomainForm onDone={({ id }) => navigate({ to: '/domains/$domainId', params: { domainId: id } })} />
    </DialogButton>
  );
  return (
    <PageLayout
      title="Domains"
      description="Assay tests only domains whose ownership you have verified."
      actions={addButton}
    >
      <Panel flush>
        <QueryBoundary query={useApiQuery(domainRoutes.list, {})}>
          {({ domains }) => (
            <DataTable
              rows={domains}
              empty={
                <EmptyState icon={Globe} title="No domains yet">
                  Add the URL of an application, then verify it with a DNS record.
                </EmptyState>
              }
              columns={[
                { title: 'Domain', cell: (domain) => <DomainLink domain={domain} className="row-link" /> },
                { title: 'Environment', desktopOnly: true, cell: formatEnvironment },
                {
                  title: 'Logins',
                  desktopOnly: true,
                  cell: ({ roles }) => roles.map(({ role }) => role).join(', ') || 'None',
                },
                { title: 'Status', fitContent: true, cell: (domain) => <DomainStatus domain={domain} /> },
              ]}
            />
          )}
        </QueryBoundary>
      </Panel>
    </PageLayout>
  );
}

function DomainDetails({ domain }: { domain: DomainView }) {
  const navigate = useNavigate();
  const apps = useApps().data?.filter(({ domainId }) => domainId === domain.id) ?? [];
  return (
    <PageLayout
      title={domain.url}
      breadcrumb={
        <Link className="link" to="/domains">
          Domains
        </Link>
      }
      description={<DomainStatus domain={domain} />}
      actions={
        <ActionButton
          icon={Trash2}
          label="Delete domain"
          route={domainRoutes.remove}
          input={{ params: { domainId: domain.id } }}
          onDone={() => navigate({ to: '/domains' })}
          confirmMessage={`${domain.url} and its logins are deleted. Its apps cannot be tested until they have another domain.`}
        />
      }
    >
      <div className="columns">
        <Stack>
          <Panel title="Ownership verification">
            <DomainVerification domain={domain} />
          </Panel>
          <Panel title="Logins">
            <DomainLogins domain={domain} appId={apps[0]?.id} />
          </Panel>
        </Stack>
        <Panel
          title="Settings"
          actions={
            <DialogButton size="xs" icon={Pencil} label="Edit" title="Domain settings" route={domainRoutes.update}>
              <DomainSettingsForm domain={domain} />
            </DialogButton>
          }
        >
          <DescriptionList
            items={{
              Environment: formatEnvironment(domain),
              Rate: `${domain.requestsPerSecond} requests per second`,
              Pentests: domain.pentestEnabled ? 'Allowed' : 'Paused',
              Headers: domain.headerNames.join(', '),
              Certificate: domain.caCertificate && 'Private CA',
              'Client certificate':
                domain.clientCertificateSummary &&
                `${domain.clientCertificateSummary.subject}, valid until ${formatDate(domain.clientCertificateSummary.expiresAt)}`,
              Verified: domain.verifiedAt && <RelativeTime time={domain.verifiedAt} />,
              Apps:
                apps.length > 0 &&
                apps.map(({ id, name }) => (
                  <div key={id}>
                    <Link className="link" to="/apps/$appId" params={{ appId: id }}>
                      {name}
                    </Link>
                  </div>
                )),
            }}
          />
        </Panel>
      </div>
    </PageLayout>
  );
}

export function DomainPage() {
  const params = useParams({ from: '/domains/$domainId' });
  return (
    <QueryBoundary query={useApiQuery(domainRoutes.get, { params })}>
      {(domain) => <DomainDetails key={domain.id} domain={domain} />}
    </QueryBoundary>
  );
}

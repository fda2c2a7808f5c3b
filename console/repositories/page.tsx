import { Text } from '@mantine/core';
import { FolderGit2, KeyRound, Pencil, Plus, Radar, Trash2, Upload } from 'lucide-react';
import { SOURCE_HOSTS } from '../../contracts/repository.ts';
import { type RepositoryView, repositoryRoutes } from '../../contracts/rest/repositories.ts';
import { useDiscovery } from '../apps/discovery.tsx';
import { useApps } from '../client/app-queries.ts';
import { useApiQuery } from '../client/hooks.ts';
import { ActionButton, DialogButton, RowActions } from '../ui/actions.tsx';
import { EmptyState, PageLayout, Panel, QueryBoundary } from '../ui/layout.tsx';
import { DataTable } from '../ui/table.tsx';
import { ExternalLink, RelativeTime, SecondaryText } from '../ui/text.tsx';
import { buildWebhookSetupStep, ConnectRepositoryForm, RepositoryForm, ZipUploadForm } from './forms.tsx';

const formatTriggers = ({ commitScans, pullRequestScans }: RepositoryView) =>
  [commitScans && 'Pushes', pullRequestScans !== 'off' && 'Pull requests'].filter(Boolean).join(', ') || 'On demand';

const RepositoryDiscoveryNotice = ({ repository: { id, name } }: { repository: RepositoryView }) =>
  useDiscovery({ repositoryId: id }, name).statusNotice;

function RepositoryActions({ repository }: { repository: RepositoryView }) {
  const input = { params: { repositoryId: repository.id } };
  const { name } = repository;
  return (
    <RowActions>
      <ActionButton compact icon={Radar} label="Discover endpoints" route={repositoryRoutes.discover} input={input} />
      {repository.source === 'Zip' ? (
        <DialogButton
          compact
          icon={Upload}
          label="Replace files"
          title={`Replace the files of ${name}`}
          route={repositoryRoutes.upload}
        >
          <ZipUploadForm name={name} />
        </DialogButton>
      ) : (
        <>
          <DialogButton compact icon={Pencil} label="Edit repository" title={name} route={repositoryRoutes.update}>
            <RepositoryForm repository={repository} />
          </DialogButton>
          <ActionButton
            compact
            icon={KeyRound}
            label="Rotate webhook secret"
            route={repositoryRoutes.rotateHookSecret}
            input={input}
            getNextStep={buildWebhookSetupStep}
            confirmMessage="The host's webhooks are rejected until you configure the new secret there."
          />
        </>
      )}
      <ActionButton
        compact
        icon={Trash2}
        label="Disconnect repository"
        route={repositoryRoutes.remove}
        input={input}
        confirmMessage={`Assay stops reading ${name}. Its apps and issues are kept.`}
      />
    </RowActions>
  );
}

export function RepositoriesPage() {
  const query = useApiQuery(repositoryRoutes.list, {});
  const apps = useApps().data ?? [];
  return (
    <PageLayout
      title="Repositories"
      description="With source code, a finding gets its file and line, and often a fix."
      actions={
        <>
          <DialogButton icon={Upload} label="Upload a zip" route={repositoryRoutes.upload}>
            <ZipUploadForm />
          </DialogButton>
          <DialogButton variant="filled" icon={Plus} label="Connect repository" route={repositoryRoutes.connect}>
            <ConnectRepositoryForm />
          </DialogButton>
        </>
      }
    >
      {query.data?.repositories.map((repository) => (
        <RepositoryDiscoveryNotice key={repository.id} repository={repository} />
      ))}
      <Panel flush>
        <QueryBoundary query={query}>
          {({ repositories }) => (
            <DataTable
              rows={repositories}
              empty={
                <EmptyState icon={FolderGit2} title="No repositories yet">
                  Connect one from GitHub, GitLab, Bitbucket, Azure DevOps, Gitea or Forgejo, or upload a zip. Its code
                  is read, and never run.
                </EmptyState>
              }
              columns={[
                {
                  title: 'Repository',
                  cell: ({ owner, name, url, source, targetBranch, updatedAt }) => (
                    <>
                      <Text fw={540}>
                        <ExternalLink url={url}>{owner ? `${owner}/${name}` : name}</ExternalLink>
                      </Text>
                      <SecondaryText>
                        {source === 'Zip' ? 'Zip archive' : SOURCE_HOSTS[source].displayName}
                        {targetBranch && ` · ${targetBranch}`}
                        {source === 'Zip' && (
                          <>
                            {' '}
                            · updated <RelativeTime time={updatedAt} />
                          </>
                        )}
                      </SecondaryText>
                    </>
                  ),
                },
                {
                  title: 'Apps',
                  desktopOnly: true,
                  cell: ({ id }) =>
                    apps.flatMap((app) => (app.repositoryId === id ? app.name : [])).join(', ') ||
                    "None: choose it in an app's settings",
                },
                { title: 'Triggers', desktopOnly: true, cell: formatTriggers },
                {
                  cell: (repository) => <RepositoryActions repository={repository} />,
                },
              ]}
            />
          )}
        </QueryBoundary>
      </Panel>
    </PageLayout>
  );
}

import { Text } from '@mantine/core';
import { GitPullRequest } from 'lucide-react';
import { fixRoutes } from '../../contracts/rest/fixes.ts';
import type { IssueDetail } from '../../contracts/rest/issues.ts';
import { repositoryRoutes } from '../../contracts/rest/repositories.ts';
import { useApiQuery } from '../client/hooks.ts';
import { ActionButton } from '../ui/actions.tsx';
import { Panel, QueryBoundary } from '../ui/layout.tsx';
import { CopyableText, ExternalLink, type Tone } from '../ui/text.tsx';

const LINE_TONES: Record<string, Tone> = { '+': 'green', '-': 'red', '@': 'gray' };

const DiffLines = ({ text }: { text: string }) =>
  text
    .slice(Math.max(0, text.search(/^@@/m)))
    .trimEnd()
    .split('\n')
    .map((line, index) => (
      // biome-ignore lint/suspicious/noArrayIndexKey: the lines of a text have no other identity
      <span key={index} className="diff-line" data-tone={LINE_TONES[line.charAt(0)]}>
        {line}
      </span>
    ));

export function FixPanels({ issue }: { issue: IssueDetail }) {
  const query = useApiQuery(fixRoutes.list, { params: { issueId: issue.id } });
  const repositories = useApiQuery(repositoryRoutes.list, query.data?.length ? {} : null).data?.repositories;
  return (
    <QueryBoundary query={query}>
      {(fixes) =>
        fixes.map((fix) => (
          <Panel
            key={fix.id}
            title={`Proposed fix: ${fix.title}`}
            description={
              fix.origin === 'model'
                ? 'Written by a model. Review it before you merge it.'
                : 'Written by a built-in rule.'
            }
            actions={
              fix.pullRequestUrl ? (
                <ExternalLink url={fix.pullRequestUrl}>View pull request</ExternalLink>
              ) : (
                fix.commitSha &&
                repositories?.some(({ id }) => id === fix.repositoryId) && (
                  <ActionButton
                    size="xs"
                    icon={GitPullRequest}
                    label="Open pull request"
                    route={repositoryRoutes.openPullRequest}
                    input={{ params: { fixId: fix.id } }}
                    successMessage="The pull request is open"
                  />
                )
              )
            }
          >
            <Text className="prose">{fix.explanation}</Text>
            <CopyableText label={fix.filePath} text={fix.diff}>
              <DiffLines text={fix.diff} />
            </CopyableText>
          </Panel>
        ))
      }
    </QueryBoundary>
  );
}

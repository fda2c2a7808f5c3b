import { Link } from '@tanstack/react-router';
import { type IssueSummary, issueRoutes } from '../../contracts/rest/issues.ts';
import { useApiQuery } from '../client/hooks.ts';
import { Panel } from '../ui/layout.tsx';

const IssueLink = ({ issue: { issueLabel, title } }: { issue: IssueSummary }) => (
  <Link className="link prose" to="/issues/$issueId" params={{ issueId: issueLabel }}>
    {issueLabel}: {title}
  </Link>
);

export function OriginalIssueLink(params: { issueId: string }) {
  const original = useApiQuery(issueRoutes.get, { params }).data;
  return (
    original && (
      <>
        The original is <IssueLink issue={original} />
      </>
    )
  );
}

export function DuplicatesPanel({ issueId }: { issueId: string }) {
  const duplicates = useApiQuery(issueRoutes.list, { query: { duplicateOf: issueId } }).data ?? [];
  return (
    duplicates.length > 0 && (
      <Panel title="Duplicates">
        {duplicates.map((issue) => (
          <IssueLink key={issue.id} issue={issue} />
        ))}
      </Panel>
    )
  );
}

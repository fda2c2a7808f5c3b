import { Link } from '@tanstack/react-router';
import { knowledgeRoutes } from '../../contracts/rest/knowledge.ts';
import { useApiQuery } from '../client/hooks.ts';
import { Notice } from '../ui/text.tsx';

export function SuppressionNotice({ issueId }: { issueId: string }) {
  const patterns = useApiQuery(knowledgeRoutes.listForIssue, { params: { issueId } }).data ?? [];
  return patterns.map(({ id, title }) => (
    <Notice key={id} tone="yellow" title="A false-positive pattern suppresses this finding">
      While{' '}
      <Link className="link" to="/knowledge">
        {title}
      </Link>{' '}
      is active, pentests neither report this issue again nor reopen it.
    </Notice>
  ));
}

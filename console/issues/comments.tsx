import { Group, Text, Textarea } from '@mantine/core';
import { useState } from 'react';
import { commentRoutes } from '../../contracts/rest/comments.ts';
import { useApi, useApiQuery, usePermissionCheck } from '../client/hooks.ts';
import { ActionForm } from '../ui/actions.tsx';
import { AuditActor } from '../ui/audit.tsx';
import { Panel, QueryBoundary } from '../ui/layout.tsx';
import { RelativeTime, SecondaryText } from '../ui/text.tsx';

function CommentForm(params: { issueId: string }) {
  const api = useApi();
  const [body, setBody] = useState('');
  async function handleSubmit() {
    await api(commentRoutes.create, { params, body: { body } });
    setBody('');
  }
  return (
    <ActionForm label="Add comment" onSubmit={handleSubmit}>
      <Textarea aria-label="Comment" rows={3} required value={body} onChange={({ target }) => setBody(target.value)} />
    </ActionForm>
  );
}

export function CommentsPanel(params: { issueId: string }) {
  const query = useApiQuery(commentRoutes.list, { params });
  const canComment = usePermissionCheck()(commentRoutes.create);
  return (
    <Panel title="Comments">
      <QueryBoundary query={query}>
        {(comments) =>
          comments.map(({ id, author, body, createdAt }) => (
            <div key={id}>
              <Group gap="0 8px" align="baseline">
                <Text fw={540} className="prose">
                  <AuditActor actor={author} />
                </Text>
                <SecondaryText>
                  <RelativeTime time={createdAt} />
                </SecondaryText>
              </Group>
              <Text className="prose">{body}</Text>
            </div>
          ))
        }
      </QueryBoundary>
      {canComment ? <CommentForm {...params} /> : query.data?.length === 0 && <Text c="dimmed">None yet.</Text>}
    </Panel>
  );
}

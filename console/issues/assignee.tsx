import { NativeSelect, type NativeSelectProps, Text } from '@mantine/core';
import { useState } from 'react';
import { issueRoutes } from '../../contracts/rest/issues.ts';
import { memberRoutes } from '../../contracts/rest/members.ts';
import type { IssueRow } from '../../contracts/rest/search.ts';
import { useApi, useApiQuery, useSession } from '../client/hooks.ts';
import { ActionForm } from '../ui/actions.tsx';
import type { TableColumn } from '../ui/table.tsx';
import { buildBulkSelection } from './triage.tsx';

/** Returns the members as select options. Members who share a name are labelled with their email address. */
export function useMemberOptions() {
  const members = useApiQuery(memberRoutes.list, {}).data?.members ?? [];
  const membersByName = Map.groupBy(members, ({ name }) => name);
  return members.map(({ userId, name, email }) => ({
    value: userId,
    label: membersByName.get(name)?.length === 1 ? name : email,
  }));
}

/** Its value is a user id, or an empty string for no assignee. */
export const AssigneeSelect = (props: NativeSelectProps) => (
  <NativeSelect label="Assignee" data={[{ value: '', label: 'Unassigned' }, ...useMemberOptions()]} {...props} />
);

export function useAssigneeColumn(): TableColumn<IssueRow> {
  const memberOptions = useMemberOptions();
  return {
    title: 'Assignee',
    fitContent: true,
    desktopOnly: true,
    cell: ({ assigneeId }) => (
      <Text truncate maw="9rem">
        {memberOptions.find(({ value }) => value === assigneeId)?.label ?? '–'}
      </Text>
    ),
  };
}

export function AssignForm({ issues, onDone }: { issues: IssueRow[]; onDone: () => void }) {
  const api = useApi();
  const [assigneeId, setAssigneeId] = useState(useSession().user.id);
  async function handleSubmit() {
    await api(issueRoutes.bulk, { body: { ...buildBulkSelection(issues), assigneeId: assigneeId || null } });
    onDone();
  }
  return (
    <ActionForm label="Assign" onSubmit={handleSubmit}>
      <AssigneeSelect data-autofocus value={assigneeId} onChange={({ target }) => setAssigneeId(target.value)} />
    </ActionForm>
  );
}

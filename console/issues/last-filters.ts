import { useSessionStorage } from '@mantine/hooks';
import { useSession } from '../client/hooks.ts';
import type { IssueListFilters } from './filters.ts';

/** The filters with which this tab last showed the workspace's issue list, and their setter. */
export const useLastIssueFilters = () =>
  useSessionStorage<IssueListFilters>({
    key: `issue-filters-${useSession().workspace.id}`,
    defaultValue: {},
    getInitialValueInEffect: false,
  });

import { Button, Checkbox, Group, Kbd, Text } from '@mantine/core';
import { useNavigate, useSearch } from '@tanstack/react-router';
import { Download, Keyboard, Plus, SearchX, ShieldCheck } from 'lucide-react';
import { useEffect, useRef, useState } from 'react';
import { issueRoutes } from '../../contracts/rest/issues.ts';
import { type IssueRow, searchRoutes } from '../../contracts/rest/search.ts';
import { saveFile } from '../client/download.ts';
import { useApiQuery, usePermissionCheck } from '../client/hooks.ts';
import { ActionButton, DialogButton, useDialog } from '../ui/actions.tsx';
import { issueColumns } from '../ui/columns.tsx';
import { EmptyState, PageLayout, Panel, QueryBoundary } from '../ui/layout.tsx';
import { DataTable, Pager } from '../ui/table.tsx';
import { DescriptionList } from '../ui/text.tsx';
import { AssignForm, useAssigneeColumn } from './assignee.tsx';
import { FilterBar, type SetFilters } from './filter-bar.tsx';
import { parseIssueFilters, toIssueSearchQuery } from './filters.ts';
import { useLastIssueFilters } from './last-filters.ts';
import { ManualIssueForm } from './manual-issue-form.tsx';
import { buildTriageShortcuts, TRIAGE_ACTIONS, TriageButtons, useKeyboardShortcuts, useTriage } from './triage.tsx';

const csvExportRoute = { ...issueRoutes.list, response: 'file' } as const;

function ShortcutHelp() {
  const triageShortcuts = usePermissionCheck()(issueRoutes.bulk)
    ? [['Select', 'x'], ...TRIAGE_ACTIONS.map(({ label, key }) => [label, key])]
    : [];
  const shortcuts = [
    ['Next issue', 'j'],
    ['Previous issue', 'k'],
    ['Open', 'Enter'],
    ['Search', '/'],
    ...triageShortcuts,
  ];
  return (
    <DescriptionList items={Object.fromEntries(shortcuts.map(([name, key]) => [name, <Kbd key={key}>{key}</Kbd>]))} />
  );
}

/** Tracks the current row through DOM focus, so that Enter and screen readers need no extra handling. */
function useRowFocus(issues: IssueRow[]) {
  const focusIndex = useRef(-1);
  const getIssueLinks = () => [...document.querySelectorAll<HTMLElement>('[data-issue]')];
  const getFocusedIndex = () =>
    getIssueLinks().findIndex((link) => link.closest('tr')?.contains(document.activeElement));
  function focusRow(index: number) {
    focusIndex.current = Math.max(0, Math.min(index, issues.length - 1));
    getIssueLinks()[focusIndex.current]?.focus();
  }
  // When the focused issue is removed from the list, focus moves to the row now at its index.
  useEffect(() => {
    if (focusIndex.current >= 0 && document.activeElement === document.body)
      getIssueLinks()[Math.min(focusIndex.current, issues.length - 1)]?.focus({ preventScroll: true });
  });
  return {
    getFocusedIssues: () => issues.filter((_, index) => index === getFocusedIndex()),
    moveFocus: (delta: number) => focusRow(getFocusedIndex() < 0 ? focusIndex.current : getFocusedIndex() + delta),
  };
}

export function IssuesPage() {
  const filters = useSearch({ from: '/issues' });
  const navigate = useNavigate();
  const dialog = useDialog();
  const canTriage = usePermissionCheck()(issueRoutes.bulk);
  const searchQuery = toIssueSearchQuery(filters);
  const query = useApiQuery(searchRoutes.issues, { query: searchQuery }, { keepPrevious: true });
  const issues = query.data?.issues ?? [];
  const [selectedIds, setSelectedIds] = useState<string[]>([]);
  const selectedIssues = issues.filter(({ id }) => selectedIds.includes(id));
  const triage = useTriage(() => setSelectedIds([]));
  const rowFocus = useRowFocus(issues);
  const searchRef = useRef<HTMLInputElement>(null);
  const assigneeColumn = useAssigneeColumn();
  const [, setLastFilters] = useLastIssueFilters();
  useEffect(() => setLastFilters(filters), [filters, setLastFilters]);

  const setFilters: SetFilters = (change) => {
    setSelectedIds([]);
    void navigate({
      to: '/issues',
      search: parseIssueFilters({ ...filters, offset: undefined, ...change }),
      replace: 'q' in change,
    });
  };
  const toggleSelection = ({ id }: IssueRow) =>
    setSelectedIds((previousIds) =>
      previousIds.includes(id) ? previousIds.filter((selectedId) => selectedId !== id) : [...previousIds, id],
    );
  const showShortcutHelp = () => dialog.open('Keyboard shortcuts', <ShortcutHelp />);
  useKeyboardShortcuts({
    j: () => rowFocus.moveFocus(1),
    k: () => rowFocus.moveFocus(-1),
    x: () => canTriage && rowFocus.getFocusedIssues().forEach(toggleSelection),
    '/': () => searchRef.current?.focus(),
    '?': showShortcutHelp,
    Escape: () => setSelectedIds([]),
    ...buildTriageShortcuts(triage, () => (selectedIssues.length ? selectedIssues : rowFocus.getFocusedIssues())),
  });

  const isAllSelected = selectedIssues.length === issues.length;
  const checkboxColumn = canTriage && {
    fitContent: true,
    title: (
      <Checkbox
        size="xs"
        aria-label="Select all on this page"
        checked={isAllSelected}
        indeterminate={!isAllSelected && selectedIssues.length > 0}
        onChange={() => setSelectedIds(isAllSelected ? [] : issues.map(({ id }) => id))}
      />
    ),
    cell: (issue: IssueRow) => (
      <Checkbox
        size="xs"
        aria-label={`Select ${issue.issueLabel}`}
        checked={selectedIds.includes(issue.id)}
        onChange={() => toggleSelection(issue)}
      />
    ),
  };
  const emptyState = Object.values(filters).some(Boolean) ? (
    <EmptyState
      icon={SearchX}
      title="No issue matches"
      action={
        <Button variant="default" onClick={() => navigate({ to: '/issues' })}>
          Clear filters
        </Button>
      }
    />
  ) : (
    <EmptyState icon={ShieldCheck} title="No unresolved issues">
      Issues appear here as pentests prove them. The overview shows how much has been tested.
    </EmptyState>
  );
  return (
    <PageLayout
      title="Issues"
      description="What pentests found, each with its evidence."
      actions={
        <>
          <Button variant="default" visibleFrom="md" leftSection={<Keyboard />} onClick={showShortcutHelp}>
            Shortcuts
          </Button>
          <ActionButton
            icon={Download}
            label="Export CSV"
            route={csvExportRoute}
            input={{ query: { ...searchQuery, format: 'csv' } }}
            onDone={saveFile}
          />
          <DialogButton variant="filled" icon={Plus} label="Add finding" route={issueRoutes.create}>
            <ManualIssueForm />
          </DialogButton>
        </>
      }
    >
      <Panel flush>
        <FilterBar filters={filters} setFilters={setFilters} searchRef={searchRef} />
        <QueryBoundary query={query}>
          {(page) => (
            <>
              <DataTable rows={issues} columns={[checkboxColumn, ...issueColumns, assigneeColumn]} empty={emptyState} />
              <Pager {...page} onChange={(offset) => setFilters({ offset })} />
            </>
          )}
        </QueryBoundary>
      </Panel>
      {selectedIssues.length > 0 && (
        <Group className="panel bulk-bar" gap="xs" justify="center" role="toolbar" aria-label="Selected issues">
          <Text fw={600} mr="xs">
            {selectedIssues.length} selected
          </Text>
          <TriageButtons issues={selectedIssues} triage={triage} size="xs" />
          <DialogButton size="xs" label="Assign" route={issueRoutes.bulk}>
            <AssignForm issues={selectedIssues} onDone={() => setSelectedIds([])} />
          </DialogButton>
        </Group>
      )}
    </PageLayout>
  );
}

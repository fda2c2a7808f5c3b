import { Button, Kbd, NativeSelect, Textarea, TextInput, type TextInputProps } from '@mantine/core';
import { useForm } from '@mantine/form';
import { useWindowEvent } from '@mantine/hooks';
import {
  type BulkIssueUpdate,
  ClosedDisposition,
  type IssueStatus,
  type IssueSummary,
  issueRoutes,
} from '../../contracts/rest/issues.ts';
import { formatCount } from '../../lib/format-count.ts';
import { isUnresolved } from '../../policy/verdict.ts';
import {
  showErrorNotification,
  showNotification,
  useApi,
  useApiMutation,
  usePermissionCheck,
} from '../client/hooks.ts';
import { ActionForm, useDialog } from '../ui/actions.tsx';
import { DateInput, toDateInputValue, toEndOfDay } from '../ui/date-input.tsx';
import { formatLabel, toSelectOptions } from '../ui/format.ts';

type StatusChange = Omit<BulkIssueUpdate, 'issueIds' | 'unmodifiedSince'>;

export const TRIAGE_ACTIONS = [
  { status: 'closed', label: 'Close', key: 'c' },
  { status: 'false-positive', label: 'False positive', key: 'f' },
  { status: 'in-review', label: 'In review', key: 'r' },
  { status: 'open', label: 'Reopen', key: 'o' },
] as const;

const DEFAULT_ACCEPTANCE_MS = 90 * 86_400_000;

export const AcceptanceExpiryInput = (props: TextInputProps) => (
  <DateInput
    label="Accepted until"
    description="The issue reopens after this day. Leave it empty for no expiry."
    min={toDateInputValue(Date.now())}
    {...props}
  />
);

type TriageIssue = IssueSummary & { updatedAt: string };

/** Closing applies only to unresolved issues, so that it never overwrites an earlier decision. */
const filterAffectedIssues = (status: IssueStatus, issues: TriageIssue[]) =>
  issues.filter((issue) => issue.status !== status && (isUnresolved({ status }) || isUnresolved(issue)));

/** Addresses a bulk change to `issues`. The server refuses it if one of them has changed since they were loaded. */
export const buildBulkSelection = (issues: TriageIssue[]) => ({
  issueIds: issues.map(({ id }) => id),
  unmodifiedSince: issues
    .map(({ updatedAt }) => updatedAt)
    .sort()
    .at(-1),
});

function CloseForm({
  status,
  applyChange,
}: {
  status: IssueStatus;
  applyChange: (change: StatusChange) => Promise<void>;
}) {
  const form = useForm({
    initialValues: {
      disposition: 'resolved' as ClosedDisposition,
      original: '',
      reason: '',
      acceptedUntil: toDateInputValue(Date.now() + DEFAULT_ACCEPTANCE_MS),
    },
  });
  const { disposition, original, reason, acceptedUntil } = form.values;
  const riskAcceptedUntil = disposition === 'risk-accepted' ? toEndOfDay(acceptedUntil) : undefined;
  const isClosing = status === 'closed';
  const duplicateOf = disposition === 'duplicate' ? original.trim() : undefined;
  const handleSubmit = () =>
    applyChange({
      status,
      closedReason: reason || undefined,
      ...(isClosing && { closedDisposition: disposition, duplicateOf, riskAcceptedUntil }),
    });
  return (
    <ActionForm label={isClosing ? 'Close' : 'Mark as false positive'} onSubmit={handleSubmit}>
      {isClosing && (
        <NativeSelect
          label="Close as"
          data-autofocus
          data={toSelectOptions(ClosedDisposition.options)}
          {...form.getInputProps('disposition')}
        />
      )}
      {disposition === 'duplicate' && (
        <TextInput label="Duplicate of" placeholder="VULN-12" required {...form.getInputProps('original')} />
      )}
      {disposition === 'risk-accepted' && <AcceptanceExpiryInput {...form.getInputProps('acceptedUntil')} />}
      <Textarea
        label="Reason"
        description="Optional. It is kept with the issue."
        rows={3}
        data-autofocus
        {...form.getInputProps('reason')}
      />
    </ActionForm>
  );
}

/** Returns a function that sets the status of issues. Closing first prompts for a reason. */
export function useTriage(onDone?: () => void) {
  const api = useApi();
  const canCall = usePermissionCheck();
  const dialog = useDialog();
  const { mutate } = useApiMutation((action: () => Promise<void>) => action(), showErrorNotification);
  return (status: IssueStatus, selectedIssues: TriageIssue[]) => {
    const issues = filterAffectedIssues(status, selectedIssues);
    if (!issues.length || !canCall(issueRoutes.bulk)) return;
    const issueLabel = issues.length === 1 ? issues[0]?.issueLabel : formatCount(issues.length, 'issue');
    async function applyChange(change: StatusChange) {
      await api(issueRoutes.bulk, { body: { ...change, ...buildBulkSelection(issues) } });
      showNotification(`${issueLabel}: ${formatLabel(status).toLowerCase()}`);
      onDone?.();
    }
    if (status === 'open' || status === 'in-review') return mutate(() => applyChange({ status }));
    dialog.open(
      status === 'closed' ? `Close ${issueLabel}` : `Mark ${issueLabel} as false positive`,
      <CloseForm status={status} applyChange={applyChange} />,
    );
  };
}

export type TriageHandler = ReturnType<typeof useTriage>;

export const buildTriageShortcuts = (triage: TriageHandler, getIssues: () => TriageIssue[]) =>
  Object.fromEntries(TRIAGE_ACTIONS.map(({ key, status }) => [key, () => triage(status, getIssues())]));

export function TriageButtons({
  issues,
  triage,
  size,
}: {
  issues: TriageIssue[];
  triage: TriageHandler;
  size?: string;
}) {
  if (!usePermissionCheck()(issueRoutes.bulk)) return null;
  return TRIAGE_ACTIONS.filter(({ status }) => filterAffectedIssues(status, issues).length > 0).map(
    ({ status, label, key }) => (
      <Button
        key={key}
        variant="default"
        size={size}
        aria-keyshortcuts={key}
        onClick={() => triage(status, issues)}
        rightSection={
          size && (
            <Kbd size="xs" visibleFrom="md" aria-hidden>
              {key}
            </Kbd>
          )
        }
      >
        {status === 'open' && issues.every((issue) => issue.status === 'in-review') ? 'Confirm' : label}
      </Button>
    ),
  );
}

/** Registers single-key shortcuts. They are ignored while an input has focus or a dialog or menu is open. */
export function useKeyboardShortcuts(handlersByKey: Record<string, () => void>) {
  useWindowEvent('keydown', (event) => {
    const activeInput = (event.target as Element).closest('input:not([type=checkbox]), textarea, select');
    const isSuspended = activeInput || document.querySelector('[role=dialog], [role=menu]');
    if (isSuspended || event.ctrlKey || event.metaKey || event.altKey || !handlersByKey[event.key]) return;
    event.preventDefault();
    handlersByKey[event.key]?.();
  });
}

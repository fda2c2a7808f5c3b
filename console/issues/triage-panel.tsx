import { Group, NativeSelect, Textarea, type TextInputProps } from '@mantine/core';
import { useForm } from '@mantine/form';
import { Pencil } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { SEVERITIES } from '../../contracts/common.ts';
import { type IssueDetail, type IssuePatch, issueRoutes } from '../../contracts/rest/issues.ts';
import { useApi } from '../client/hooks.ts';
import { ActionForm, DialogButton } from '../ui/actions.tsx';
import { DateInput, toDateInputValue, toEndOfDay } from '../ui/date-input.tsx';
import { formatDate, formatLabel } from '../ui/format.ts';
import { Panel } from '../ui/layout.tsx';
import { DescriptionList, SecondaryText, SeverityTag } from '../ui/text.tsx';
import { AssigneeSelect, useMemberOptions } from './assignee.tsx';
import { AcceptanceExpiryInput } from './triage.tsx';

type IssueProps = { issue: IssueDetail };

/** Submits `patch`. The server refuses it if the issue has changed since it was loaded. */
function IssuePatchForm({ issue, patch, children }: IssueProps & { patch: IssuePatch; children: ReactNode }) {
  const api = useApi();
  const input = { params: { issueId: issue.id }, body: { ...patch, unmodifiedSince: issue.updatedAt } };
  return (
    <ActionForm label="Save" onSubmit={async () => void (await api(issueRoutes.update, input))}>
      {children}
    </ActionForm>
  );
}

function AssigneeForm({ issue }: IssueProps) {
  const [assigneeId, setAssigneeId] = useState(issue.assigneeId ?? '');
  return (
    <IssuePatchForm issue={issue} patch={{ assigneeId: assigneeId || null }}>
      <AssigneeSelect data-autofocus value={assigneeId} onChange={({ target }) => setAssigneeId(target.value)} />
    </IssuePatchForm>
  );
}

const DueDateInput = (props: TextInputProps) => (
  <DateInput label="Due date" description="Leave it empty to follow the remediation policy." {...props} />
);

function DeadlineForm({ issue, field }: IssueProps & { field: 'dueAt' | 'riskAcceptedUntil' }) {
  const current = field === 'dueAt' && !issue.dueAtOverridden ? null : issue[field];
  const [date, setDate] = useState(current ? toDateInputValue(current) : '');
  const Input = field === 'dueAt' ? DueDateInput : AcceptanceExpiryInput;
  return (
    <IssuePatchForm issue={issue} patch={{ [field]: toEndOfDay(date) }}>
      <Input data-autofocus value={date} onChange={({ target }) => setDate(target.value)} />
    </IssuePatchForm>
  );
}

function SeverityForm({ issue }: IssueProps) {
  const form = useForm({ initialValues: { severity: issue.severity, severityReason: issue.severityReason ?? '' } });
  const detectedSeverity = issue.detectedSeverity ?? issue.severity;
  const isOverride = form.values.severity !== detectedSeverity;
  const options = SEVERITIES.map((value) => ({
    value,
    label: value === detectedSeverity ? `${formatLabel(value)} (as detected)` : formatLabel(value),
  }));
  return (
    <IssuePatchForm issue={issue} patch={isOverride ? form.values : { severity: null }}>
      <NativeSelect
        label="Severity"
        description="An override survives rescans, and the CI gate uses it."
        data={options}
        data-autofocus
        {...form.getInputProps('severity')}
      />
      {isOverride && <Textarea label="Reason" rows={3} required {...form.getInputProps('severityReason')} />}
    </IssuePatchForm>
  );
}

const EditableValue = ({ name, form, children }: { name: string; form: ReactNode; children: ReactNode }) => (
  <Group justify="space-between" align="flex-start" gap="xs" wrap="nowrap">
    <div>{children}</div>
    <DialogButton compact size="xs" icon={Pencil} label={`Change ${name}`} route={issueRoutes.update}>
      {form}
    </DialogButton>
  </Group>
);

export function TriagePanel({ issue }: IssueProps) {
  const { dueAt, detectedSeverity, riskAcceptedUntil } = issue;
  const assignee = useMemberOptions().find(({ value }) => value === issue.assigneeId);
  return (
    <Panel title="Triage">
      <DescriptionList
        items={{
          Assignee: (
            <EditableValue name="assignee" form={<AssigneeForm issue={issue} />}>
              {issue.assigneeId ? assignee?.label : 'Unassigned'}
            </EditableValue>
          ),
          Due: (
            <EditableValue name="due date" form={<DeadlineForm issue={issue} field="dueAt" />}>
              {dueAt ? formatDate(dueAt) : 'No due date'}
              {dueAt && <SecondaryText>{issue.dueAtOverridden ? 'Set manually' : 'From the policy'}</SecondaryText>}
            </EditableValue>
          ),
          Severity: (
            <EditableValue name="severity" form={<SeverityForm issue={issue} />}>
              <SeverityTag severity={issue.severity} />
              {detectedSeverity && (
                <SecondaryText>
                  Detected as {detectedSeverity}. {issue.severityReason}
                </SecondaryText>
              )}
            </EditableValue>
          ),
          Accepted: issue.closedDisposition === 'risk-accepted' && (
            <EditableValue name="expiry" form={<DeadlineForm issue={issue} field="riskAcceptedUntil" />}>
              {riskAcceptedUntil ? `Until ${formatDate(riskAcceptedUntil)}` : 'With no expiry'}
            </EditableValue>
          ),
        }}
      />
    </Panel>
  );
}

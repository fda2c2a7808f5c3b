import { SimpleGrid, TextInput } from '@mantine/core';
import { useForm } from '@mantine/form';
import { SEVERITIES } from '../../contracts/common.ts';
import { type RemediationPolicy, remediationPolicyRoutes } from '../../contracts/rest/remediation-policy.ts';
import { showNotification, useApi, useApiQuery, usePermissionCheck } from '../client/hooks.ts';
import { ActionForm } from '../ui/actions.tsx';
import { formatLabel } from '../ui/format.ts';
import { Panel, QueryBoundary } from '../ui/layout.tsx';

function PolicyForm({ policy }: { policy: RemediationPolicy }) {
  const api = useApi();
  const canEdit = usePermissionCheck()(remediationPolicyRoutes.replace);
  const form = useForm({
    initialValues: Object.fromEntries(SEVERITIES.map((severity) => [severity, String(policy[severity] ?? '')])),
  });
  async function handleSubmit() {
    const entries = Object.entries(form.values).map(([severity, days]) => [severity, days ? Number(days) : null]);
    await api(remediationPolicyRoutes.replace, { body: Object.fromEntries(entries) });
    showNotification('The policy was saved');
  }
  const inputs = (
    <SimpleGrid cols={{ base: 2, md: 4 }} maw="40rem">
      {SEVERITIES.map((severity) => (
        <TextInput
          key={severity}
          type="number"
          min={1}
          max={3650}
          label={formatLabel(severity)}
          placeholder="No due date"
          readOnly={!canEdit}
          {...form.getInputProps(severity)}
        />
      ))}
    </SimpleGrid>
  );
  if (!canEdit) return inputs;
  return (
    <ActionForm label="Save policy" onSubmit={handleSubmit}>
      {inputs}
    </ActionForm>
  );
}

export const RemediationPolicyPanel = () => (
  <Panel
    title="Days to fix"
    description="Counted from when an issue was found, or came back after a fix. Saving updates every unresolved issue whose due date was not set manually."
  >
    <QueryBoundary query={useApiQuery(remediationPolicyRoutes.get, {})}>
      {(policy) => <PolicyForm policy={policy} />}
    </QueryBoundary>
  </Panel>
);

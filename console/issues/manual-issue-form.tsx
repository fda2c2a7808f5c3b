import { Group, NativeSelect, Textarea, TextInput } from '@mantine/core';
import { useForm } from '@mantine/form';
import { useNavigate } from '@tanstack/react-router';
import { SEVERITIES, type Severity } from '../../contracts/common.ts';
import { issueRoutes } from '../../contracts/rest/issues.ts';
import { useAppOptions } from '../client/app-queries.ts';
import { useApi } from '../client/hooks.ts';
import { ActionForm } from '../ui/actions.tsx';
import { toSelectOptions } from '../ui/format.ts';

export function ManualIssueForm() {
  const api = useApi();
  const navigate = useNavigate();
  const form = useForm({
    initialValues: {
      name: '',
      severity: 'medium' as Severity,
      applicationId: '',
      cwe: '',
      description: '',
      poc: '',
      remediation: '',
    },
  });
  async function handleSubmit() {
    const { applicationId, cwe, ...rest } = form.values;
    const body = { ...rest, applicationId: applicationId || undefined, cwe: cwe.trim() || undefined };
    const { issueLabel } = await api(issueRoutes.create, { body });
    await navigate({ to: '/issues/$issueId', params: { issueId: issueLabel } });
  }
  return (
    <ActionForm label="Add finding" onSubmit={handleSubmit}>
      <TextInput label="Name" required maxLength={200} data-autofocus {...form.getInputProps('name')} />
      <NativeSelect label="App" data={useAppOptions('None')} {...form.getInputProps('applicationId')} />
      <Group grow>
        <NativeSelect label="Severity" data={toSelectOptions(SEVERITIES)} {...form.getInputProps('severity')} />
        <TextInput label="CWE" placeholder="CWE-89" {...form.getInputProps('cwe')} />
      </Group>
      <Textarea label="Description" required rows={4} {...form.getInputProps('description')} />
      <Textarea label="Proof of concept" rows={3} {...form.getInputProps('poc')} />
      <Textarea label="Remediation" rows={2} {...form.getInputProps('remediation')} />
    </ActionForm>
  );
}

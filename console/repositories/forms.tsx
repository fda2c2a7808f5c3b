import {
  FileInput,
  NativeSelect,
  NumberInput,
  PasswordInput,
  SimpleGrid,
  Switch,
  Textarea,
  TextInput,
} from '@mantine/core';
import { useForm } from '@mantine/form';
import { Upload } from 'lucide-react';
import { SEVERITIES } from '../../contracts/common.ts';
import { type HostSource, SOURCE_HOSTS } from '../../contracts/repository.ts';
import { type RepositoryView, repositoryRoutes } from '../../contracts/rest/repositories.ts';
import { useAppOptions } from '../client/app-queries.ts';
import { showNotification, useApi } from '../client/hooks.ts';
import { ActionForm, buildOneTimeSecretStep } from '../ui/actions.tsx';
import { toSelectOptions } from '../ui/format.ts';

export const buildWebhookSetupStep = ({ hookUrl, hookSecret }: { hookUrl: string | null; hookSecret: string }) =>
  buildOneTimeSecretStep(
    'Add a webhook at the source host',
    { 'Webhook URL': hookUrl ?? '', 'Webhook secret': hookSecret },
    'With push and pull-request events, it lets Assay test each change.',
  );

export function ConnectRepositoryForm() {
  const api = useApi();
  const form = useForm({
    initialValues: { source: 'GitHub' as HostSource, url: '', token: '', username: '', caCertificate: '' },
  });
  const { source, url, token, username, caCertificate } = form.values;
  const hostOptions = Object.entries(SOURCE_HOSTS).map(([value, { displayName }]) => ({ value, label: displayName }));
  const { acceptsUsername, acceptsCaCertificate, exampleUrl } = SOURCE_HOSTS[source];
  async function handleSubmit() {
    const body = {
      source,
      url,
      token: token || undefined,
      username: (acceptsUsername && username) || undefined,
      caCertificate: (acceptsCaCertificate && caCertificate) || undefined,
    };
    return buildWebhookSetupStep(await api(repositoryRoutes.connect, { body }));
  }
  return (
    <ActionForm label="Connect" onSubmit={handleSubmit}>
      <NativeSelect label="Host" data={hostOptions} {...form.getInputProps('source')} />
      <TextInput label="URL" placeholder={exampleUrl} required data-autofocus {...form.getInputProps('url')} />
      <PasswordInput
        label="Access token"
        autoComplete="new-password"
        description="A public repository can be read without one"
        {...form.getInputProps('token')}
      />
      {acceptsUsername && (
        <TextInput
          label="Account email"
          description="Of the account that an API token belongs to"
          {...form.getInputProps('username')}
        />
      )}
      {acceptsCaCertificate && (
        <Textarea
          label="Certificate authority"
          description="PEM, if the host's certificate is issued by a private CA"
          {...form.getInputProps('caCertificate')}
        />
      )}
    </ActionForm>
  );
}

/** With `name`, replaces the files of that repository. */
export function ZipUploadForm({ name = '' }: { name?: string }) {
  const api = useApi();
  const form = useForm({ initialValues: { name, file: null as File | null } });
  async function handleSubmit() {
    if (!form.values.file) throw new Error('Choose a file first');
    const { file } = form.values;
    const repository = await api(repositoryRoutes.upload, { query: { name: form.values.name }, body: file });
    showNotification(`${repository.name} now has the files of ${file.name}`);
  }
  return (
    <ActionForm label="Upload" onSubmit={handleSubmit}>
      {!name && (
        <TextInput
          label="Name"
          description="An upload with the same name replaces the earlier files"
          required
          data-autofocus
          {...form.getInputProps('name')}
        />
      )}
      <FileInput
        label="Zip archive"
        placeholder="Choose a file"
        accept=".zip"
        leftSection={<Upload />}
        {...form.getInputProps('file')}
      />
    </ActionForm>
  );
}

const PULL_REQUEST_SCAN_OPTIONS = [
  { value: 'off', label: 'Do not test them' },
  { value: 'preview', label: 'Test their preview' },
  { value: 'domain', label: "Test on the app's own domain" },
];

export function RepositoryForm({ repository }: { repository: RepositoryView }) {
  const api = useApi();
  const appOptions = useAppOptions("The repository's only app");
  const { commitScans, commitBufferSeconds, deploySeconds, pullRequestScans, scanForks, failOn } = repository;
  const form = useForm({
    initialValues: {
      commitScans,
      commitBufferSeconds,
      deploySeconds,
      pullRequestScans,
      scanForks,
      failOn,
      targetBranch: repository.targetBranch ?? '',
      previewUrl: repository.previewUrl ?? '',
      previewApplicationId: repository.previewApplicationId ?? '',
      token: '',
      username: '',
    },
  });
  const { values } = form;
  const hasPreview = values.pullRequestScans === 'preview';
  async function handleSubmit() {
    const body = {
      ...values,
      commitBufferSeconds: Number(values.commitBufferSeconds),
      deploySeconds: Number(values.deploySeconds),
      token: values.token || undefined,
      username: (values.token && values.username) || undefined,
      previewUrl: hasPreview ? values.previewUrl || null : undefined,
      previewApplicationId: hasPreview ? values.previewApplicationId || null : undefined,
    };
    await api(repositoryRoutes.update, { params: { repositoryId: repository.id }, body });
  }
  return (
    <ActionForm label="Save" onSubmit={handleSubmit}>
      <SimpleGrid cols={{ base: 1, xs: 2 }}>
        <TextInput label="Target branch" required {...form.getInputProps('targetBranch')} />
        <NativeSelect
          label="Minimum severity that fails the commit status"
          data={toSelectOptions(SEVERITIES)}
          {...form.getInputProps('failOn')}
        />
      </SimpleGrid>
      <Switch
        label="Test each push to the target branch"
        {...form.getInputProps('commitScans', { type: 'checkbox' })}
      />
      {values.commitScans && (
        <NumberInput
          label="Seconds to wait for more commits"
          hideControls
          allowDecimal={false}
          {...form.getInputProps('commitBufferSeconds')}
        />
      )}
      <NativeSelect
        label="Pull requests"
        data={PULL_REQUEST_SCAN_OPTIONS}
        {...form.getInputProps('pullRequestScans')}
      />
      {hasPreview && (
        <>
          <TextInput
            label="Preview URL"
            placeholder="https://pr-{number}.preview.example.com"
            description="Also accepts {branch}, {sha} and {shortSha}"
            {...form.getInputProps('previewUrl')}
          />
          <NativeSelect
            label="App that previews deploy"
            data={appOptions}
            {...form.getInputProps('previewApplicationId')}
          />
        </>
      )}
      {values.pullRequestScans !== 'off' && (
        <Switch label="Also test pull requests from forks" {...form.getInputProps('scanForks', { type: 'checkbox' })} />
      )}
      {(values.commitScans || values.pullRequestScans !== 'off') && (
        <NumberInput
          label="Seconds to wait for the deployment"
          hideControls
          allowDecimal={false}
          {...form.getInputProps('deploySeconds')}
        />
      )}
      <PasswordInput
        label="New access token"
        autoComplete="new-password"
        description="Leave it empty to keep the current one"
        {...form.getInputProps('token')}
      />
      {repository.source !== 'Zip' && SOURCE_HOSTS[repository.source].acceptsUsername && values.token && (
        <TextInput
          label="Account email"
          description="Only if the new token belongs to another account"
          {...form.getInputProps('username')}
        />
      )}
    </ActionForm>
  );
}

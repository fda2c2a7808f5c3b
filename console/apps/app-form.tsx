import {
  Checkbox,
  MultiSelect,
  NativeSelect,
  NumberInput,
  SimpleGrid,
  Stack,
  Textarea,
  TextInput,
} from '@mantine/core';
import { useForm } from '@mantine/form';
import { useNavigate } from '@tanstack/react-router';
import { CHECK_IDS } from '../../contracts/check-ids.ts';
import {
  AppType,
  type AppView,
  appRoutes,
  DEFAULT_DURATION_SECONDS,
  MAX_DURATION_SECONDS,
} from '../../contracts/rest/apps.ts';
import { domainRoutes } from '../../contracts/rest/domains.ts';
import { repositoryRoutes } from '../../contracts/rest/repositories.ts';
import { useApi, useApiQuery } from '../client/hooks.ts';
import { ActionForm } from '../ui/actions.tsx';
import { splitNonEmptyLines, toSelectOptions } from '../ui/format.ts';

const LIST_FIELDS = [
  ['startPaths', 'Start paths', '/admin', 'Crawl seeds, in addition to the root'],
  ['schemaUrls', 'Schema URLs', '/openapi.json', 'Read again at each discovery'],
  ['supportOrigins', 'Support origins', 'https://cdn.example.com', 'Loaded by the browser, and never tested'],
  ['allowedActions', 'Allowed actions', 'POST /cart/*', 'Sent even if classified as unsafe'],
  ['sourcePaths', 'Source paths', 'services/shop', "The app's directories in a monorepo"],
] as const;
type ListFields<Value> = Record<(typeof LIST_FIELDS)[number][0], Value>;
const mapListFields = <Value,>(getValue: (name: keyof ListFields<Value>) => Value) =>
  Object.fromEntries(LIST_FIELDS.map(([name]) => [name, getValue(name)])) as ListFields<Value>;

export function AppForm({ app }: { app?: AppView }) {
  const api = useApi();
  const navigate = useNavigate();
  const domains = useApiQuery(domainRoutes.list, {}).data?.domains ?? [];
  const repositories = useApiQuery(repositoryRoutes.list, {}).data?.repositories ?? [];
  const form = useForm({
    initialValues: {
      name: app?.name ?? '',
      description: app?.description ?? '',
      type: app?.type ?? 'web-application',
      framework: app?.framework ?? '',
      domainId: app?.domainId ?? '',
      repositoryId: app?.repositoryId ?? '',
      disallowedActions: app?.disallowedActions ?? '',
      extraDomainIds: app?.extraDomainIds ?? [],
      disabledChecks: app?.disabledChecks ?? [],
      maxDurationSeconds: app?.maxDurationSeconds ?? '',
      versionUrl: app?.versionUrl ?? '',
      ...mapListFields((name) => app?.[name].join('\n') ?? ''),
    },
  });
  const { values } = form;
  async function handleSubmit() {
    const body = {
      ...values,
      ...mapListFields((name) => splitNonEmptyLines(values[name])),
      framework: values.framework || null,
      domainId: values.domainId || null,
      repositoryId: values.repositoryId || null,
      disallowedActions: values.disallowedActions.trim() || null,
      maxDurationSeconds: Number(values.maxDurationSeconds) || null,
      versionUrl: values.versionUrl.trim() || null,
    };
    const { id } = await (app
      ? api(appRoutes.update, { params: { appId: app.id }, body })
      : api(appRoutes.create, { body }));
    await navigate({ to: '/apps/$appId', params: { appId: id } });
  }
  const emptyOption = { value: '', label: 'None' };
  const extraDomainOptions = domains.filter(
    ({ id, verified }) => (verified && id !== values.domainId) || values.extraDomainIds.includes(id),
  );
  return (
    <ActionForm label={app ? 'Save' : 'Add app'} onSubmit={handleSubmit}>
      <TextInput label="Name" required data-autofocus {...form.getInputProps('name')} />
      <Textarea label="Description" required {...form.getInputProps('description')} />
      <SimpleGrid cols={{ base: 1, xs: 2 }}>
        <NativeSelect
          label="Domain"
          data={[emptyOption, ...domains.map(({ id, url }) => ({ value: id, label: url }))]}
          {...form.getInputProps('domainId')}
        />
        <NativeSelect
          label="Repository"
          data={[emptyOption, ...repositories.map(({ id, name }) => ({ value: id, label: name }))]}
          {...form.getInputProps('repositoryId')}
        />
        <NativeSelect label="Type" data={toSelectOptions(AppType.options)} {...form.getInputProps('type')} />
        <TextInput label="Framework" {...form.getInputProps('framework')} />
      </SimpleGrid>
      <Textarea
        label="Disallowed actions"
        placeholder="Never call DELETE. Stay out of /billing/*."
        description="A sentence that forbids no method or path makes the whole app read-only"
        {...form.getInputProps('disallowedActions')}
      />
      <MultiSelect
        label="Disabled checks"
        description="Not run, and listed in each run's coverage"
        searchable
        data={CHECK_IDS}
        {...form.getInputProps('disabledChecks')}
      />
      <NumberInput
        label="Run timeout in seconds"
        description="Whatever is untested by then makes the coverage incomplete"
        placeholder={`${DEFAULT_DURATION_SECONDS} (${DEFAULT_DURATION_SECONDS / 3600} hours)`}
        min={1}
        max={MAX_DURATION_SECONDS}
        allowDecimal={false}
        hideControls
        {...form.getInputProps('maxDurationSeconds')}
      />
      <TextInput
        label="Version URL"
        placeholder="/version"
        description="A path whose response holds the deployed commit. A CI run waits for its commit there"
        {...form.getInputProps('versionUrl')}
      />
      <details>
        <summary>More scope settings, one entry per line</summary>
        <Stack mt="sm">
          {LIST_FIELDS.map(([name, label, placeholder, description]) => (
            <Textarea key={name} {...{ label, placeholder, description }} {...form.getInputProps(name)} />
          ))}
          {extraDomainOptions.length > 0 && (
            <Checkbox.Group label="Other domains of this app" {...form.getInputProps('extraDomainIds')}>
              {extraDomainOptions.map(({ id, url }) => (
                <Checkbox key={id} value={id} label={url} mt={6} />
              ))}
            </Checkbox.Group>
          )}
        </Stack>
      </details>
    </ActionForm>
  );
}

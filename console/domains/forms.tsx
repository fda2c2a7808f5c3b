import { Checkbox, NumberInput, Radio, Stack, Switch, Textarea, TextInput } from '@mantine/core';
import { useForm } from '@mantine/form';
import type { Environment } from '../../contracts/common.ts';
import { appRoutes } from '../../contracts/rest/apps.ts';
import { type DomainView, domainRoutes } from '../../contracts/rest/domains.ts';
import { useApps } from '../client/app-queries.ts';
import { showNotification, useApi } from '../client/hooks.ts';
import { ActionForm } from '../ui/actions.tsx';
import { parseHeaderLines } from '../ui/format.ts';

const EnvironmentRadioGroup = (props: { value?: string; onChange: (value: string) => void }) => (
  <Radio.Group label="Environment" value={props.value} onChange={props.onChange}>
    <Stack gap="xs" mt={6}>
      <Radio
        value="production"
        label="Production"
        description="Read-only requests at a low rate. Forms are not submitted."
      />
      <Radio
        value="staging"
        label="Staging"
        description="Also creates test records and tests those. Existing data is not changed."
      />
      <Radio
        value="disposable"
        label="Disposable"
        description="Also changes and deletes existing data. Only for a copy whose data may be destroyed."
      />
    </Stack>
  </Radio.Group>
);

/** Builds the `appRoutes.create` input for a new domain's default app. */
export const buildDefaultAppInput = ({ id, url }: DomainView) => ({
  body: { name: url.replace(/^\w+:\/\//, ''), description: `The application at ${url}`, domainId: id },
});

export function NewDomainForm({ onDone }: { onDone: (domain: DomainView) => unknown }) {
  const api = useApi();
  const apps = useApps().data;
  const form = useForm({ initialValues: { url: '', environment: 'production' as Environment } });
  async function handleSubmit() {
    const { domains } = await api(domainRoutes.list, {});
    const domain = await api(domainRoutes.create, { body: form.values });
    if (domains.some(({ id }) => id === domain.id))
      showNotification(`${domain.url} was already added, as ${domain.environment}. Its settings are unchanged.`);
    if (!domain.url.includes('*') && !apps?.some(({ domainId }) => domainId === domain.id))
      await api(appRoutes.create, buildDefaultAppInput(domain));
    await onDone(domain);
  }
  return (
    <ActionForm label="Add domain" onSubmit={handleSubmit}>
      <TextInput
        label="URL"
        placeholder="https://staging.example.com"
        description="You must be able to add a DNS record for it"
        required
        data-autofocus
        autoCapitalize="none"
        {...form.getInputProps('url')}
      />
      <EnvironmentRadioGroup {...form.getInputProps('environment')} />
    </ActionForm>
  );
}

export function DomainSettingsForm({ domain }: { domain: DomainView }) {
  const api = useApi();
  const form = useForm({
    initialValues: {
      environment: (domain.environmentChosen ? domain.environment : '') as Environment | '',
      rate: domain.requestsPerSecond as number | string,
      pentestEnabled: domain.pentestEnabled,
      replaceHeaders: !domain.headerNames.length,
      headers: '',
      caCertificate: domain.caCertificate ?? '',
      replaceClientCertificate: false,
      certificate: '',
      key: '',
    },
  });
  const { environment, rate, pentestEnabled, replaceHeaders, headers, caCertificate } = form.values;
  const { replaceClientCertificate, certificate, key } = form.values;
  const hasClientCertificateInput = Boolean(certificate.trim() || key.trim());
  async function handleSubmit() {
    const body = {
      environment: environment || undefined,
      // An unedited rate is not sent, so that it keeps following the environment's default.
      requestsPerSecond: form.isDirty('rate') ? (rate === '' ? null : Number(rate)) : undefined,
      pentestEnabled,
      headers: replaceHeaders ? parseHeaderLines(headers) : undefined,
      caCertificate: caCertificate.trim() || null,
      ...(replaceClientCertificate && { clientCertificate: hasClientCertificateInput ? { certificate, key } : null }),
    };
    await api(domainRoutes.update, { params: { domainId: domain.id }, body });
  }
  return (
    <ActionForm label="Save" onSubmit={handleSubmit}>
      <EnvironmentRadioGroup {...form.getInputProps('environment')} />
      <NumberInput
        label="Requests per second"
        description="Defaults to 10 in production, 50 in staging and 200 in disposable. Clear the field to restore the default."
        hideControls
        {...form.getInputProps('rate')}
      />
      <Switch label="Allow pentests" {...form.getInputProps('pentestEnabled', { type: 'checkbox' })} />
      {domain.headerNames.length > 0 && (
        <Checkbox
          label={`Replace the stored headers (${domain.headerNames.join(', ')})`}
          {...form.getInputProps('replaceHeaders', { type: 'checkbox' })}
        />
      )}
      {replaceHeaders && (
        <Textarea
          label="Headers for every request"
          placeholder="X-Pentest: value"
          description="One per line, for example to allowlist Assay in a WAF"
          {...form.getInputProps('headers')}
        />
      )}
      <Textarea
        label="Certificate authority"
        description="PEM, if the domain's certificate is issued by a private CA"
        {...form.getInputProps('caCertificate')}
      />
      <Checkbox
        label={
          domain.clientCertificateSummary
            ? `Replace or remove the client certificate (${domain.clientCertificateSummary.subject})`
            : 'Present a client certificate (mutual TLS)'
        }
        {...form.getInputProps('replaceClientCertificate', { type: 'checkbox' })}
      />
      {replaceClientCertificate && (
        <>
          <Textarea
            label="Client certificate"
            description="PEM, followed by its intermediate certificates. Leave both fields empty for none."
            required={hasClientCertificateInput}
            {...form.getInputProps('certificate')}
          />
          <Textarea
            label="Private key"
            description="PEM, without a passphrase. It can never be read back."
            required={hasClientCertificateInput}
            autoComplete="off"
            spellCheck={false}
            {...form.getInputProps('key')}
          />
        </>
      )}
    </ActionForm>
  );
}

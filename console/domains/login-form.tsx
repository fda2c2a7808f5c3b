import { Checkbox, Group, NativeSelect, PasswordInput, SimpleGrid, Textarea, TextInput } from '@mantine/core';
import { useForm } from '@mantine/form';
import type { Credential } from '../../contracts/credentials.ts';
import { type DomainView, domainRoutes } from '../../contracts/rest/domains.ts';
import { formatFieldName } from '../client/field-names.ts';
import { useApi } from '../client/hooks.ts';
import { ActionForm } from '../ui/actions.tsx';
import { parseHeaderLines } from '../ui/format.ts';
import { Notice } from '../ui/text.tsx';

export const CREDENTIAL_TYPE_LABELS: Record<string, string> = {
  password: 'Username and password',
  bearer: 'Bearer token',
  headers: 'Headers',
  oauth2: 'OAuth 2.0',
  session: 'Recorded browser session',
};

const EMPTY_FIELDS = {
  username: '',
  password: '',
  loginUrl: '',
  totpSecret: '',
  login: '',
  token: '',
  headers: '',
  tokenUrl: '',
  clientId: '',
  clientSecret: '',
  scope: '',
  audience: '',
  refreshToken: '',
  storageState: '',
};
const OAUTH2_FIELDS = ['tokenUrl', 'clientId', 'clientSecret', 'scope', 'audience', 'refreshToken'] as const;
const SECRET_FIELDS = ['password', 'totpSecret', 'token', 'clientSecret', 'refreshToken'];
const REMOVABLE_FIELDS: Record<string, string[]> = {
  password: ['loginUrl', 'totpSecret', 'login'],
  oauth2: ['clientSecret', 'scope', 'audience', 'refreshToken'],
};

function parseJsonField(text: string, errorMessage: string) {
  try {
    return text.trim() ? JSON.parse(text) : undefined;
  } catch {
    throw new Error(errorMessage);
  }
}

/** Returns the fields of `type`. An empty field is `undefined`, so that an update keeps its stored value. */
function buildTypeFields(type: string, fields: typeof EMPTY_FIELDS): object {
  const { username, password, loginUrl, totpSecret, login, token, headers } = fields;
  if (type === 'bearer') return { token: token.trim() || undefined };
  if (type === 'headers') return { headers: headers.trim() ? parseHeaderLines(headers) : undefined };
  if (type === 'oauth2')
    return Object.fromEntries(OAUTH2_FIELDS.map((name) => [name, fields[name].trim() || undefined]));
  if (type === 'session')
    return { storageState: parseJsonField(fields.storageState, 'The storage state is not valid JSON') };
  return {
    username: username || undefined,
    password: password || undefined,
    loginUrl: loginUrl.trim() || undefined,
    totpSecret: totpSecret.trim() || undefined,
    login: parseJsonField(login, 'The sign-in details are not valid JSON'),
  };
}

/** Adds a login to `domain`, or updates `stored`. */
export function LoginForm({ domain, stored }: { domain: DomainView; stored?: DomainView['roles'][number] }) {
  const api = useApi();
  const form = useForm({
    initialValues: {
      role: domain.roles.length ? '' : 'user',
      type: 'password',
      privileged: false,
      removedFields: [] as string[],
      ...EMPTY_FIELDS,
      ...stored,
    },
  });
  const { role, type, privileged, removedFields } = form.values;
  const keepsStoredFields = type === stored?.type;
  const removableFields = (keepsStoredFields && REMOVABLE_FIELDS[type]) || [];
  const canRemoveFields = removableFields.length > 0;
  async function handleSubmit() {
    const removals = Object.fromEntries(canRemoveFields ? removedFields.map((field) => [field, null]) : []);
    const body = { role, type, privileged, ...buildTypeFields(type, form.values), ...removals } as Credential;
    await (stored
      ? api(domainRoutes.updateCredential, { params: { domainId: domain.id, role: stored.role }, body })
      : api(domainRoutes.addCredential, { params: { domainId: domain.id }, body }));
  }
  /** A field without `optionalHint` is required, unless it has a stored value. */
  const getFieldProps = (name: keyof typeof EMPTY_FIELDS, optionalHint?: string) => ({
    autoComplete: SECRET_FIELDS.includes(name) ? 'new-password' : 'off',
    required: !keepsStoredFields && !optionalHint,
    placeholder: keepsStoredFields ? 'Unchanged' : optionalHint,
    disabled: canRemoveFields && removedFields.includes(name),
    ...form.getInputProps(name),
  });
  return (
    <ActionForm label="Save login" onSubmit={handleSubmit}>
      {keepsStoredFields && (
        <Notice tone="blue">Stored values can never be read back. A field that you leave empty keeps its value.</Notice>
      )}
      <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="sm">
        <TextInput label="Role" required autoComplete="off" {...form.getInputProps('role')} />
        <NativeSelect
          label="Signs in with"
          data={Object.entries(CREDENTIAL_TYPE_LABELS).map(([value, label]) => ({ value, label }))}
          {...form.getInputProps('type')}
        />
        {type === 'password' && (
          <>
            <TextInput label="Username" {...getFieldProps('username')} />
            <PasswordInput label="Password" {...getFieldProps('password')} />
            <TextInput label="Sign-in URL" {...getFieldProps('loginUrl', 'Auto-detected if empty')} />
            <PasswordInput label="TOTP secret" {...getFieldProps('totpSecret', 'Optional')} />
          </>
        )}
      </SimpleGrid>
      {type === 'oauth2' && (
        <>
          <TextInput label="Token URL" description="A URL, or a path on the domain" {...getFieldProps('tokenUrl')} />
          <SimpleGrid cols={{ base: 1, xs: 2 }} spacing="sm">
            <TextInput label="Client ID" {...getFieldProps('clientId')} />
            <PasswordInput label="Client secret" {...getFieldProps('clientSecret', 'Empty for a public client')} />
            <TextInput label="Scope" {...getFieldProps('scope', 'Optional')} />
            <TextInput label="Audience" {...getFieldProps('audience', 'Optional')} />
          </SimpleGrid>
          <PasswordInput
            label="Refresh token"
            description="Without one, Assay uses the client credentials grant"
            {...getFieldProps('refreshToken', 'Optional')}
          />
        </>
      )}
      {type === 'session' && (
        <Textarea
          label="Storage state"
          description="The JSON that npx playwright codegen --save-storage=session.json writes after you sign in"
          rows={6}
          spellCheck={false}
          {...getFieldProps('storageState')}
        />
      )}
      {type === 'password' && (
        <details>
          <summary>Configure the sign-in manually</summary>
          <Textarea
            mt="xs"
            label="Sign-in details, as JSON"
            {...getFieldProps('login', '{"method": "json", "usernameField": "email"}')}
          />
        </details>
      )}
      {type === 'bearer' && <PasswordInput label="Token" {...getFieldProps('token')} />}
      {type === 'headers' && (
        <Textarea label="Headers" description="One per line, as X-Api-Key: value" {...getFieldProps('headers')} />
      )}
      <Checkbox
        label="Privileged: authorized to access other users' data"
        {...form.getInputProps('privileged', { type: 'checkbox' })}
      />
      {canRemoveFields && (
        <Checkbox.Group label="Remove stored values" {...form.getInputProps('removedFields')}>
          <Group mt={6}>
            {removableFields.map((field) => (
              <Checkbox key={field} value={field} label={formatFieldName(field)} />
            ))}
          </Group>
        </Checkbox.Group>
      )}
    </ActionForm>
  );
}

import { PasswordInput, TextInput } from '@mantine/core';
import { useForm } from '@mantine/form';
import { type Account, accountRoutes } from '../../contracts/rest/account.ts';
import { callApi } from '../client/api-client.ts';
import { getReturnPath } from '../client/navigation.ts';
import { ActionForm } from '../ui/actions.tsx';
import { Mono, Notice, SecondaryText } from '../ui/text.tsx';
import { EntryCard, SsoButton } from './card.tsx';

const SSO_ERROR_MESSAGES = new Map([
  ['not_invited', 'There is no invitation for your email address. Ask an owner of the workspace for one.'],
  ['email_not_verified', 'Your provider has not verified your email address.'],
  ['account_not_linked', 'Sign in with your password once, then connect single sign-on in your account settings.'],
]);

export function SignInPage({ account }: { account: Account }) {
  const form = useForm({ initialValues: { email: '', password: '' } });
  const next = getReturnPath(location.search);
  const ssoError = new URLSearchParams(location.search).get('error');
  async function handleSubmit() {
    await callApi(accountRoutes.signIn, { body: form.values });
    location.replace(next);
  }
  return (
    <EntryCard title="Sign in">
      {account.setupNeeded && (
        <Notice tone="blue" title="Assay has no owner yet">
          Open the set-up link that the service prints when it starts.
        </Notice>
      )}
      {ssoError && (
        <Notice tone="red">{SSO_ERROR_MESSAGES.get(ssoError) ?? 'Single sign-on failed. Try again.'}</Notice>
      )}
      <ActionForm label="Sign in" onSubmit={handleSubmit}>
        <TextInput
          label="Email"
          type="email"
          autoComplete="username"
          required
          withAsterisk={false}
          autoFocus
          {...form.getInputProps('email')}
        />
        <PasswordInput
          label="Password"
          autoComplete="current-password"
          required
          withAsterisk={false}
          {...form.getInputProps('password')}
        />
      </ActionForm>
      <SsoButton sso={account.sso} next={next} />
      <SecondaryText>
        Forgot your password? Your operator can create a reset link with <Mono>assay user reset</Mono>.
      </SecondaryText>
    </EntryCard>
  );
}

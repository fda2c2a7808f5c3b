import { Button, PasswordInput, TextInput } from '@mantine/core';
import { useForm } from '@mantine/form';
import { useHash } from '@mantine/hooks';
import { type Account, accountRoutes, type LinkPreview } from '../../contracts/rest/account.ts';
import { callApi } from '../client/api-client.ts';
import { getErrorStatus, useApiMutation, useApiQuery } from '../client/hooks.ts';
import { getCurrentPath, getReturnPath } from '../client/navigation.ts';
import { ActionForm } from '../ui/actions.tsx';
import { QueryBoundary } from '../ui/layout.tsx';
import { EntryCard, NewPasswordInput, SsoButton } from './card.tsx';

function getLinkText({ kind, workspace, role, email }: LinkPreview) {
  if (kind === 'setup')
    return {
      title: 'Welcome to Assay',
      description: 'Create the first account. It will own this installation.',
      label: 'Create account',
    };
  if (kind === 'reset') return { title: 'Choose a new password', description: `For ${email}.`, label: 'Set password' };
  return {
    title: `Join ${workspace?.name}`,
    description: `You are invited as ${role === 'owner' ? 'an' : 'a'} ${role}.`,
    label: 'Join workspace',
  };
}

function RedeemLinkForm({ account, link, token }: { account: Account; link: LinkPreview; token: string }) {
  const form = useForm({ initialValues: { name: '', email: link.email ?? '', password: '', workspaceName: '' } });
  const signOut = useApiMutation(() => callApi(accountRoutes.signOut, {}));
  const { title, description, label } = getLinkText(link);
  const isInvitation = link.kind === 'invitation';
  const currentUser = isInvitation ? account.user : null;
  const isNewAccount = link.kind !== 'reset' && !link.hasAccount && !currentUser;
  const next = getReturnPath(location.search);

  async function handleSubmit() {
    const filledFields = Object.entries(form.values).filter(([, value]) => value && !currentUser);
    await callApi(accountRoutes.redeemLink, { body: { token, ...Object.fromEntries(filledFields) } });
    location.replace(next === '/' && link.workspace ? `/w/${link.workspace.slug}` : next);
  }

  if (currentUser && link.email && link.email !== currentUser.email) {
    return (
      <EntryCard
        title={title}
        description={`This invitation is for ${link.email}, and you are signed in as ${currentUser.email}.`}
      >
        <Button loading={signOut.isPending} onClick={() => signOut.mutate()}>
          Sign out and continue
        </Button>
      </EntryCard>
    );
  }
  return (
    <EntryCard
      title={title}
      description={currentUser ? `${description} You are signed in as ${currentUser.email}.` : description}
    >
      <ActionForm label={label} onSubmit={handleSubmit}>
        {isNewAccount && <TextInput label="Your name" required autoComplete="name" {...form.getInputProps('name')} />}
        {!currentUser && (
          <TextInput
            label="Email"
            type="email"
            required
            autoComplete="username"
            readOnly={Boolean(link.email)}
            {...form.getInputProps('email')}
          />
        )}
        {!currentUser &&
          (link.hasAccount ? (
            <PasswordInput
              label="Password"
              required
              autoComplete="current-password"
              {...form.getInputProps('password')}
            />
          ) : (
            <NewPasswordInput label="Password" {...form.getInputProps('password')} />
          ))}
        {link.kind === 'setup' && next === '/' && (
          <TextInput
            label="Workspace name"
            description="Your team or company"
            {...form.getInputProps('workspaceName')}
          />
        )}
      </ActionForm>
      {isInvitation && !currentUser && <SsoButton sso={account.sso} next={getCurrentPath()} />}
    </EntryCard>
  );
}

/** The page of a set-up, invitation or reset link. */
export function RedeemLinkPage({ account }: { account: Account }) {
  const [hash] = useHash({ getInitialValueInEffect: false });
  const token = new URLSearchParams(hash.slice(1)).get('token');
  const preview = useApiQuery(accountRoutes.previewLink, token ? { body: { token } } : null);
  if (!token || (getErrorStatus(preview.error) === 410 && !preview.data)) {
    return (
      <EntryCard
        title="This link is not valid"
        description={`${preview.error?.message ?? 'The token is missing. Copy the whole link'}.`}
      >
        <Button component="a" href={getReturnPath(location.search)}>
          {account.user ? 'Open the console' : 'Go to sign-in'}
        </Button>
      </EntryCard>
    );
  }
  if (preview.data) return <RedeemLinkForm key={token} account={account} link={preview.data} token={token} />;
  return <QueryBoundary query={preview}>{() => null}</QueryBoundary>;
}

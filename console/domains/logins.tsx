import { Box, Button, Group, Text } from '@mantine/core';
import { KeyRound, Pencil, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { type DomainView, domainRoutes } from '../../contracts/rest/domains.ts';
import { signInTestRoutes } from '../../contracts/rest/sign-in-tests.ts';
import { useApiQuery } from '../client/hooks.ts';
import { isRunActive } from '../pentests/launch.tsx';
import { ActionButton, DialogButton, RowActions } from '../ui/actions.tsx';
import { Notice, SecondaryText } from '../ui/text.tsx';
import { CREDENTIAL_TYPE_LABELS, LoginForm } from './login-form.tsx';

function LoginRow({ domain, login }: { domain: DomainView; login: DomainView['roles'][number] }) {
  const { role, type, privileged } = login;
  return (
    <Group wrap="nowrap" role="group" aria-label={`Login ${role}`}>
      <Box flex={1} miw={0}>
        <Text fw={540}>{role}</Text>
        <SecondaryText>
          {CREDENTIAL_TYPE_LABELS[type] ?? type}
          {privileged && ' · privileged'}
        </SecondaryText>
      </Box>
      <RowActions>
        <DialogButton
          compact
          icon={Pencil}
          label="Edit login"
          title={`Login of ${role}`}
          route={domainRoutes.updateCredential}
        >
          <LoginForm domain={domain} stored={login} />
        </DialogButton>
        <ActionButton
          compact
          icon={Trash2}
          label="Remove login"
          route={domainRoutes.removeCredential}
          input={{ params: { domainId: domain.id, role } }}
          confirmMessage={`Pentests no longer sign in as ${role}.`}
        />
      </RowActions>
    </Group>
  );
}

/** Shows a domain's logins. They are tested through the app `appId` on that domain. */
export function DomainLogins({ domain, appId }: { domain: DomainView; appId?: string }) {
  const [signInTestId, setSignInTestId] = useState<string>();
  const signInTest = useApiQuery(signInTestRoutes.get, signInTestId ? { params: { signInTestId } } : null, {
    pollWhile: isRunActive,
  }).data;
  const isTesting = signInTest && isRunActive(signInTest);
  const isResultCurrent =
    signInTest && Date.parse(signInTest.createdAt) >= Date.parse(domain.secretsUpdatedAt ?? domain.createdAt);
  const hasLogins = domain.roles.length > 0;
  return (
    <>
      {hasLogins ? (
        domain.roles.map((login) => <LoginRow key={login.role} domain={domain} login={login} />)
      ) : (
        <Text c="dimmed">
          Without a login, only what an anonymous user can reach is tested. With two unprivileged accounts, Assay also
          checks that one cannot read the other's data.
        </Text>
      )}
      {isResultCurrent && !isTesting && (
        <Notice
          tone={signInTest.status === 'completed' ? 'green' : 'red'}
          title={signInTest.status === 'completed' ? 'Every role signed in' : 'The test failed'}
        >
          {signInTest.roles.length
            ? signInTest.roles.map(
                ({ role, ok, reason }) =>
                  !ok && (
                    <Text key={role}>
                      {role}: {reason}
                    </Text>
                  ),
              )
            : signInTest.errorMessage}
        </Notice>
      )}
      <Group gap="xs">
        <DialogButton icon={KeyRound} label="Add login" route={domainRoutes.addCredential}>
          <LoginForm domain={domain} />
        </DialogButton>
        {hasLogins &&
          appId &&
          domain.verified &&
          (isTesting ? (
            <Button disabled>Signing in…</Button>
          ) : (
            <ActionButton
              label="Test logins"
              route={signInTestRoutes.launch}
              input={{ params: { appId } }}
              onDone={({ id }) => setSignInTestId(id)}
            />
          ))}
      </Group>
    </>
  );
}

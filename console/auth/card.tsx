import { Button, Divider, PasswordInput, type PasswordInputProps, Stack, Text, Title } from '@mantine/core';
import { useDocumentTitle } from '@mantine/hooks';
import type { ReactNode } from 'react';
import { type Account, accountRoutes, PASSWORD_LENGTH } from '../../contracts/rest/account.ts';
import { callApi } from '../client/api-client.ts';
import { showErrorNotification, useApiMutation } from '../client/hooks.ts';
import { Logo } from '../ui/layout.tsx';

/** The layout of the pages outside any workspace. */
export function EntryCard({
  title,
  description,
  children,
}: {
  title: string;
  description?: ReactNode;
  children?: ReactNode;
}) {
  useDocumentTitle(`${title} · Assay`);
  return (
    <Stack component="main" align="center" px="md" pt="min(14vh, 120px)" pb="xl" gap="xl">
      <Logo />
      <Stack className="panel" w="100%" maw={420} p="xl">
        <div>
          <Title fz={21}>{title}</Title>
          {description && (
            <Text c="dimmed" mt={6}>
              {description}
            </Text>
          )}
        </div>
        {children}
      </Stack>
    </Stack>
  );
}

export const NewPasswordInput = (props: PasswordInputProps) => (
  <PasswordInput
    required
    autoComplete="new-password"
    minLength={PASSWORD_LENGTH.min}
    description={`At least ${PASSWORD_LENGTH.min} characters`}
    {...props}
  />
);

export const startSso = async (next: string) =>
  location.assign((await callApi(accountRoutes.startSso, { body: { next } })).url);

export function SsoButton({ sso, next }: { sso: Account['sso']; next: string }) {
  const { mutate, isPending } = useApiMutation(startSso, showErrorNotification);
  return (
    sso && (
      <>
        <Divider label="or" />
        <Button variant="default" loading={isPending} onClick={() => mutate(next)}>
          Continue with {sso.name}
        </Button>
      </>
    )
  );
}

/** Returns a function that signs out and then navigates to `next`. */
export const useSignOut = (next: string) =>
  useApiMutation(async () => {
    await callApi(accountRoutes.signOut, {});
    location.assign(next);
  }, showErrorNotification).mutate;

import { Button } from '@mantine/core';
import { RouterProvider } from '@tanstack/react-router';
import { useEffect, useState } from 'react';
import { type Account, accountRoutes } from '../../contracts/rest/account.ts';
import { EntryCard, useSignOut } from '../auth/card.tsx';
import { ConsentPage } from '../auth/consent.tsx';
import { RedeemLinkPage } from '../auth/link.tsx';
import { SignInPage } from '../auth/sign-in.tsx';
import { type ConsoleSession, SessionContext, useApiQuery } from '../client/hooks.ts';
import { getReturnPath, getSignInPath } from '../client/navigation.ts';
import { QueryBoundary } from '../ui/layout.tsx';
import { createConsoleRouter } from './routes.tsx';

const LAST_WORKSPACE_STORAGE_KEY = 'assay-workspace';

function Redirect({ to }: { to: string }) {
  useEffect(() => location.replace(to), [to]);
  return null;
}

/** Each page load shows one workspace, so a cached response can never appear in another workspace. */
function WorkspaceRoot(session: ConsoleSession) {
  const { slug } = session.workspace;
  const [router] = useState(() => createConsoleRouter(slug));
  useEffect(() => localStorage.setItem(LAST_WORKSPACE_STORAGE_KEY, slug), [slug]);
  return (
    <SessionContext value={session}>
      <RouterProvider router={router} />
    </SessionContext>
  );
}

function NoAccessPage({ account: { user, workspaces } }: { account: Account }) {
  const signOut = useSignOut(getSignInPath());
  return (
    <EntryCard
      title={workspaces.length ? 'You are not in this workspace' : 'You are in no workspace'}
      description={`You are signed in as ${user?.email}. Ask an owner for an invitation.`}
    >
      {workspaces.map(({ slug, name }) => (
        <Button key={slug} component="a" href={`/w/${slug}`}>
          Open {name}
        </Button>
      ))}
      <Button variant="default" onClick={() => signOut()}>
        Sign out
      </Button>
    </EntryCard>
  );
}

function renderPage(account: Account) {
  const { user, workspaces } = account;
  const [, page = '', slug] = location.pathname.toLowerCase().split('/');
  if (['setup', 'invite', 'reset'].includes(page)) return <RedeemLinkPage account={account} />;
  if (page === 'sign-in') {
    return user && !new URLSearchParams(location.search).has('error') ? (
      <Redirect to={getReturnPath(location.search)} />
    ) : (
      <SignInPage account={account} />
    );
  }
  if (!user) return <Redirect to={getSignInPath()} />;
  if (page === 'consent') return <ConsentPage account={account} />;
  const workspace = workspaces.find(
    (membership) => membership.slug === (slug ?? localStorage.getItem(LAST_WORKSPACE_STORAGE_KEY)),
  );
  const defaultWorkspace = workspace ?? workspaces[0];
  if (!slug && defaultWorkspace) return <Redirect to={`/w/${defaultWorkspace.slug}`} />;
  return workspace ? (
    <WorkspaceRoot account={account} user={user} workspace={workspace} />
  ) : (
    <NoAccessPage account={account} />
  );
}

/** Selects the page to render from the URL and the signed-in user. */
export const AuthGate = () => <QueryBoundary query={useApiQuery(accountRoutes.get, {})}>{renderPage}</QueryBoundary>;

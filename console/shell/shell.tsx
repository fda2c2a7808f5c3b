import {
  ActionIcon,
  AppShell,
  Avatar,
  Box,
  Burger,
  Button,
  Group,
  Indicator,
  Menu,
  Stack,
  useComputedColorScheme,
  useMantineColorScheme,
} from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { Link, Outlet } from '@tanstack/react-router';
import {
  Bell,
  BookOpen,
  Bug,
  CalendarClock,
  Check,
  ChevronsUpDown,
  Code,
  Crosshair,
  FileText,
  FolderGit2,
  Globe,
  LayoutDashboard,
  LogOut,
  Moon,
  Network,
  Settings,
  Sun,
  UserRound,
} from 'lucide-react';
import { notificationRoutes } from '../../contracts/rest/notifications.ts';
import { useSignOut } from '../auth/card.tsx';
import { useApiQuery, useSession } from '../client/hooks.ts';
import { DialogProvider } from '../ui/actions.tsx';
import { formatLabel } from '../ui/format.ts';
import { Logo } from '../ui/layout.tsx';
import { Tag } from '../ui/text.tsx';

const SECTIONS = [
  ['/', 'Overview', LayoutDashboard],
  ['/issues', 'Issues', Bug],
  ['/pentests', 'Pentests', Crosshair],
  ['/reports', 'Reports', FileText],
  ['/apps', 'Attack surface', Network],
  ['/domains', 'Domains', Globe],
  ['/repositories', 'Repositories', FolderGit2],
  ['/schedules', 'Schedules', CalendarClock],
  ['/knowledge', 'Knowledge', BookOpen],
  ['/settings', 'Settings', Settings],
] as const;

function WorkspaceMenu() {
  const { account, workspace } = useSession();
  return (
    <Menu position="bottom-start" width="target">
      <Menu.Target>
        <Button
          variant="default"
          justify="space-between"
          mb="xs"
          px="sm"
          rightSection={<ChevronsUpDown />}
          aria-label={`Workspace: ${workspace.name}`}
        >
          {workspace.name}
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        {account.workspaces.map(({ id, slug, name }) => (
          <Menu.Item key={id} component="a" href={`/w/${slug}`} rightSection={id === workspace.id && <Check />}>
            {name}
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}

function HeaderActions() {
  const { user, workspace } = useSession();
  const { setColorScheme } = useMantineColorScheme();
  const nextColorScheme = useComputedColorScheme() === 'dark' ? 'light' : 'dark';
  const signOut = useSignOut('/sign-in');
  const unreadCount = useApiQuery(notificationRoutes.list, { query: { limit: 1 } }, { refetchIntervalMs: 60_000 }).data
    ?.unreadCount;
  const iconButtonProps = { variant: 'subtle', color: 'gray', size: 'lg' } as const;
  return (
    <Group gap={6} ml="auto" wrap="nowrap">
      {workspace.role === 'viewer' && <Tag>Read only</Tag>}
      <ActionIcon
        {...iconButtonProps}
        aria-label={`Use the ${nextColorScheme} theme`}
        onClick={() => setColorScheme(nextColorScheme)}
      >
        {nextColorScheme === 'dark' ? <Moon /> : <Sun />}
      </ActionIcon>
      <Indicator disabled={!unreadCount} color="red" offset={8} size={8}>
        <ActionIcon
          {...iconButtonProps}
          component={Link}
          to="/settings/notifications"
          aria-label={`Notifications, ${unreadCount ?? 0} unread`}
        >
          <Bell />
        </ActionIcon>
      </Indicator>
      <Menu>
        <Menu.Target>
          <ActionIcon {...iconButtonProps} radius="xl" aria-label="Your account">
            <Avatar size={30} color="brand" variant="filled">
              <UserRound />
            </Avatar>
          </ActionIcon>
        </Menu.Target>
        <Menu.Dropdown>
          <Menu.Label>
            {user.email} · {formatLabel(workspace.role)}
          </Menu.Label>
          <Menu.Item component={Link} to="/settings/account" leftSection={<UserRound />}>
            Account settings
          </Menu.Item>
          <Menu.Item component="a" href="/api/v1/docs" target="_blank" leftSection={<Code />}>
            API reference
          </Menu.Item>
          <Menu.Item leftSection={<LogOut />} onClick={() => signOut()}>
            Sign out
          </Menu.Item>
        </Menu.Dropdown>
      </Menu>
    </Group>
  );
}

export function ConsoleShell() {
  const [opened, { toggle, close }] = useDisclosure();
  return (
    <DialogProvider>
      <AppShell
        header={{ height: 54 }}
        navbar={{ width: 224, breakpoint: 'sm', collapsed: { mobile: !opened } }}
        padding={{ base: 'sm', sm: 'xl' }}
        style={{ '--app-shell-border-color': 'var(--line)' }}
      >
        <AppShell.Header>
          <Group h="100%" px="md" gap="sm" wrap="nowrap">
            <Burger
              opened={opened}
              onClick={toggle}
              hiddenFrom="sm"
              size="sm"
              aria-label="Menu"
              aria-expanded={opened}
            />
            <Logo />
            <HeaderActions />
          </Group>
        </AppShell.Header>
        <AppShell.Navbar p="sm" aria-label="Sections" visibleFrom={opened ? undefined : 'sm'}>
          <Stack gap={2}>
            <WorkspaceMenu />
            {SECTIONS.map(([to, name, Icon]) => (
              <Link
                key={to}
                to={to}
                className="nav-link"
                activeOptions={{ exact: to === '/', includeSearch: false }}
                onClick={close}
              >
                <Icon />
                {name}
              </Link>
            ))}
          </Stack>
        </AppShell.Navbar>
        <AppShell.Main>
          <Box maw={1240} mx="auto">
            <Outlet />
          </Box>
        </AppShell.Main>
      </AppShell>
    </DialogProvider>
  );
}

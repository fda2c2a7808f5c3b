import { ActionIcon, Button, type ButtonProps, Group, Modal, Stack, Text, Tooltip } from '@mantine/core';
import type { LucideIcon } from 'lucide-react';
import { createContext, type MouseEvent, type ReactNode, use, useRef, useState } from 'react';
import type { RouteDefinition } from '../../contracts/rest/route.ts';
import type { RouteInput, RouteOutput } from '../client/api-client.ts';
import {
  showErrorNotification,
  showNotification,
  useApi,
  useApiMutation,
  usePermissionCheck,
} from '../client/hooks.ts';
import { CopyableText, Notice } from './text.tsx';

/** The title and content of a dialog. A form's `onSubmit` returns one to replace the form with a follow-up step. */
export interface DialogStep {
  title: string;
  content: ReactNode;
}

interface DialogControls {
  open(title: string, content: ReactNode): void;
  close(): void;
}

const DialogContext = createContext<DialogControls | null>(null);
const CloseContext = createContext<(() => void) | null>(null);

/** The second click of a double click would hit whatever replaced the button, and could close a one-time secret. */
function ignoreRepeatedClick(event: MouseEvent) {
  if (event.detail < 2 || !(event.target as Element).closest('button, .mantine-Modal-overlay')) return;
  event.preventDefault();
  event.stopPropagation();
}

/**
 * Runs `action` at most once at a time, or at most once successfully if `once` is set. The guard is a ref, because
 * `isPending` changes only at the next render.
 */
function useExclusiveAction(
  action: () => Promise<unknown>,
  { once = false, onError }: { once?: boolean; onError?: (error: Error) => void },
) {
  const isLocked = useRef(false);
  const { mutateAsync, isPending, error } = useApiMutation(action, onError);
  async function startAction() {
    if (isLocked.current) return;
    isLocked.current = true;
    isLocked.current = await mutateAsync().then(
      () => once,
      () => false,
    );
  }
  return { startAction, isPending, error };
}

/**
 * Renders one dialog at a time at the app root, so that it stays mounted when the row or button that opened it
 * unmounts.
 */
export function DialogProvider({ children }: { children: ReactNode }) {
  const [dialog, setDialog] = useState<DialogStep | null>(null);
  const [opened, setOpened] = useState(false);
  const [dialogKey, setDialogKey] = useState(0);
  const [controls] = useState(() => ({
    open(title: string, content: ReactNode) {
      setDialog({ title, content });
      setDialogKey((previousKey) => previousKey + 1);
      setOpened(true);
    },
    close: () => setOpened(false),
  }));
  return (
    <DialogContext value={controls}>
      {children}
      <Modal opened={opened} onClose={controls.close} title={dialog?.title} onClickCapture={ignoreRepeatedClick}>
        <CloseContext key={dialogKey} value={controls.close}>
          {dialog?.content}
        </CloseContext>
      </Modal>
    </DialogContext>
  );
}

export const useDialog = () => use(DialogContext) as DialogControls;

interface ActionFormProps {
  label: string;
  danger?: boolean;
  onSubmit: () => Promise<DialogStep | undefined> | Promise<void>;
  children?: ReactNode;
}

/** Shows a submission error inside the form and keeps the entered values. In a dialog, success closes the dialog. */
export function ActionForm({ label, danger, onSubmit, children }: ActionFormProps) {
  const dialog = use(DialogContext);
  const close = use(CloseContext);
  async function submitForm() {
    const nextStep = await onSubmit();
    if (nextStep) dialog?.open(nextStep.title, nextStep.content);
    else close?.();
  }
  // A dialog's form stays on screen while it fades out.
  const { startAction, isPending, error } = useExclusiveAction(submitForm, { once: Boolean(close) });
  return (
    <form
      onClickCapture={ignoreRepeatedClick}
      onSubmit={(event) => {
        event.preventDefault();
        void startAction();
      }}
    >
      <Stack>
        {children}
        {error && <Notice tone="red">{error.message}</Notice>}
        <Group justify={close ? 'flex-end' : 'flex-start'} gap="xs" grow={!dialog}>
          {close && (
            <Button variant="default" onClick={close}>
              Cancel
            </Button>
          )}
          <Button type="submit" color={danger ? 'red.9' : undefined} loading={isPending}>
            {label}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}

export const DoneButton = () => (
  <Group justify="flex-end">
    <Button onClick={useDialog().close}>Done</Button>
  </Group>
);

/** Builds a dialog step that shows secrets which the server returns only once. */
export const buildOneTimeSecretStep = (
  title: string,
  values: Record<string, string>,
  instructions?: string,
): DialogStep => ({
  title,
  content: (
    <Stack>
      <Notice tone="yellow" title="Copy it now: it is shown only once">
        {instructions}
      </Notice>
      {Object.entries(values).map(([label, text]) => (
        <CopyableText key={label} label={label} text={text} />
      ))}
      <DoneButton />
    </Stack>
  ),
});

interface TriggerProps extends Pick<ButtonProps, 'variant' | 'size'> {
  label: string;
  icon?: LucideIcon;
  /** Shows the icon alone, as in a table's row. */
  compact?: boolean;
}

function TriggerButton({
  label,
  icon: Icon,
  compact,
  variant = 'default',
  ...rest
}: TriggerProps & { loading?: boolean; onClick: () => void }) {
  if (!compact || !Icon)
    return (
      <Button variant={variant} leftSection={Icon && <Icon />} onClickCapture={ignoreRepeatedClick} {...rest}>
        {label}
      </Button>
    );
  return (
    <Tooltip label={label}>
      <ActionIcon variant="subtle" color="gray" aria-label={label} onClickCapture={ignoreRepeatedClick} {...rest}>
        <Icon />
      </ActionIcon>
    </Tooltip>
  );
}

/** Opens `children` in a dialog. Hidden if the user may not call `route`. */
export function DialogButton({
  route,
  title,
  children,
  ...triggerProps
}: TriggerProps & { route?: RouteDefinition; title?: string; children: ReactNode }) {
  const dialog = useDialog();
  const canCall = usePermissionCheck();
  return (
    (!route || canCall(route)) && (
      <TriggerButton {...triggerProps} onClick={() => dialog.open(title ?? triggerProps.label, children)} />
    )
  );
}

interface ActionButtonProps<R extends RouteDefinition> extends TriggerProps {
  route: R;
  input: RouteInput<R>;
  /** Describes the consequences. If set, the action requires confirmation. */
  confirmMessage?: string;
  /** Shown as a notification on success. */
  successMessage?: string;
  onDone?: (result: RouteOutput<R>) => unknown;
  getNextStep?: (result: RouteOutput<R>) => DialogStep;
}

/** Calls `route` on click. Hidden if the user may not call it. */
export function ActionButton<R extends RouteDefinition>({
  route,
  input,
  confirmMessage,
  successMessage,
  onDone,
  getNextStep,
  ...triggerProps
}: ActionButtonProps<R>) {
  const api = useApi();
  const canCall = usePermissionCheck();
  async function runAction() {
    const result = await api(route, input);
    if (successMessage) showNotification(successMessage);
    await onDone?.(result);
    return getNextStep?.(result);
  }
  const { startAction, isPending } = useExclusiveAction(runAction, { onError: showErrorNotification });
  if (!confirmMessage)
    return canCall(route) && <TriggerButton {...triggerProps} loading={isPending} onClick={startAction} />;
  return (
    <DialogButton {...triggerProps} route={route} title={`${triggerProps.label}?`}>
      <ActionForm danger label={triggerProps.label} onSubmit={runAction}>
        <Text className="prose">{confirmMessage}</Text>
      </ActionForm>
    </DialogButton>
  );
}

export const RowActions = ({ children }: { children: ReactNode }) => (
  <Group gap={4} justify="flex-end" wrap="nowrap">
    {children}
  </Group>
);

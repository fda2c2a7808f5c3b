import { Button, Menu } from '@mantine/core';
import { ChevronDown, Download } from 'lucide-react';
import { saveFile } from '../client/download.ts';
import { showErrorNotification, useApiMutation } from '../client/hooks.ts';

export const FORMAT_LABELS = { pdf: 'PDF', html: 'HTML', md: 'Markdown', json: 'JSON', sarif: 'SARIF', csv: 'CSV' };

interface DownloadOption {
  label: string;
  fetchFile(): Promise<File>;
}

export function ReportDownloadMenu({ options, disabled }: { options: DownloadOption[]; disabled?: boolean }) {
  const { mutate, isPending } = useApiMutation(
    async ({ fetchFile }: DownloadOption) => saveFile(await fetchFile()),
    showErrorNotification,
  );
  return (
    <Menu width="target">
      <Menu.Target>
        <Button loading={isPending} disabled={disabled} leftSection={<Download />} rightSection={<ChevronDown />}>
          Download report
        </Button>
      </Menu.Target>
      <Menu.Dropdown>
        {options.map((option) => (
          <Menu.Item key={option.label} onClick={() => mutate(option)}>
            {option.label}
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}
